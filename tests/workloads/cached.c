/* cached FILE [COUNT [MS]]: does its work only if the file is missing, and then makes it. The work
 * is COUNT allocations, and touching 8 MiB for MS of CPU time. */
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { SIZE = 8 << 20 };

static volatile char pages[SIZE];
static void *volatile block;

static void *idle(void *unused)
{
	return unused;
}

int main(int argc, char **argv)
{
	int fd = argc > 1 ? open(argv[1], O_WRONLY | O_CREAT | O_EXCL, 0666) : -1;
	pthread_t thread;
	if (fd < 0)
		return pthread_create(&thread, NULL, idle, NULL) || pthread_join(thread, NULL);
	for (long left = argc > 2 ? atol(argv[2]) : 0; left > 0; left--) {
		block = malloc(8);
		free(block);
	}
	for (clock_t end = argc > 3 ? atol(argv[3]) * (CLOCKS_PER_SEC / 1000) : 0; clock() < end;)
		for (size_t at = 0; at < SIZE; at += 64)
			pages[at]++;
	return close(fd);
}
