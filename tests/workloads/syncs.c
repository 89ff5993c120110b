/* Calls fsync 3 times from save_journal in a thread, and twice from save_index in a child. */
#include <fcntl.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

static int file;

__attribute__((noinline)) static void *save_journal(void *unused)
{
	for (int i = 0; i < 3; i++)
		fsync(file);
	return unused;
}

__attribute__((noinline)) static int save_index(void)
{
	int failures = 0;
	for (int i = 0; i < 2; i++)
		failures += fsync(file) != 0;
	return failures;
}

int main(void)
{
	file = open("synced", O_WRONLY | O_CREAT, 0666);
	if (fork() == 0)
		_exit(save_index());
	pthread_t thread;
	pthread_create(&thread, NULL, save_journal, NULL);
	pthread_join(thread, NULL);
	int status;
	return wait(&status) < 0 || status != 0;
}
