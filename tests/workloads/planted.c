/* planted PLACE SIZE
 *
 * Executes instructions, allocates small blocks and holds one large one, each in proportion to SIZE
 * and independently of the others. PLACE says where: main, thread, child, orphan (which nobody
 * waits for) or exec (before one). */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void *volatile sink;
static long size;

static void *work(void *unused)
{
	for (volatile long i = 0; i < size * 200000; i++)
		continue;
	for (long i = 0; i < size * 100; i++)
		free(sink = malloc(16));
	free(sink = malloc((size_t)size << 20));
	return unused;
}

static void work_in_orphan(void)
{
	int ends[2];
	if (pipe(ends) != 0)
		exit(1);
	if (fork() == 0) {
		if (fork() == 0)
			work(NULL);
		exit(0);
	}
	/* The pipe closes when the orphan has gone. */
	char byte;
	close(ends[1]);
	if (read(ends[0], &byte, 1) != 0)
		exit(1);
	wait(NULL);
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 0; /* after the exec */
	const char *place = argv[1];
	size = atol(argv[2]);
	free(sink = malloc(16));
	if (strcmp(place, "thread") == 0) {
		pthread_t thread;
		pthread_create(&thread, NULL, work, NULL);
		pthread_join(thread, NULL);
	} else if (strcmp(place, "child") == 0) {
		if (fork() == 0)
			work(NULL);
		wait(NULL);
	} else if (strcmp(place, "orphan") == 0) {
		work_in_orphan();
	} else {
		work(NULL);
	}
	if (strcmp(place, "exec") == 0)
		return execl(argv[0], argv[0], (char *)NULL);
	return 0;
}
