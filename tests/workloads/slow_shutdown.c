/* A server that does all its work after SIGTERM: it waits 100 ms, fills and leaks 8 MiB, and uses
 * 100 ms of CPU time. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { BLOCK = 8 << 20 };

static char *volatile block;

int main(void)
{
	sigset_t stop;
	sigemptyset(&stop);
	sigaddset(&stop, SIGTERM);
	sigprocmask(SIG_BLOCK, &stop, NULL);
	sigwait(&stop, &(int){ 0 });
	usleep(100000);
	block = malloc(BLOCK);
	do
		memset(block, 1, BLOCK);
	while (clock() < CLOCKS_PER_SEC / 10);
	return 0;
}
