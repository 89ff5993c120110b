/* Ends without running exit handlers, in the way its argument names:
 *   (none)  _exit(0)
 *   segv    dies of SIGSEGV
 *   kill    dies of SIGKILL, sent by a child as an outside killer would
 *   raise   dies of its own SIGKILL: no child can outlive it, but valgrind intercepts that
 * Trap: buffered events are lost and the short profile passes as complete.
 *
 * Right answer (calls, bytes), the same for every ending:
 *   site_work  1000  64000
 *   site_last     1   4096  live at the end
 */
#include "awkward.h"
#include <signal.h>

SITE void site_work(void)
{
	CHURN(1000, 64);
}
SITE void site_last(void)
{
	void *block = malloc(4096);
	KEEP(block);
}

int main(int argc, char **argv)
{
	const char *ending = argc > 1 ? argv[1] : "";
	char pid[16];
	snprintf(pid, sizeof pid, "%d", (int)getpid());

	site_work();
	site_last();

	if (strcmp(ending, "segv") == 0) {
		volatile int *volatile null = NULL;
		*null = 1; // NOLINT(clang-analyzer-core.NullDereference): it is meant to crash
	} else if (strcmp(ending, "raise") == 0) {
		raise(SIGKILL);
	} else if (strcmp(ending, "kill") == 0) {
		pid_t child = fork();
		CHECK(child >= 0);
		if (child == 0) {
			execl("/bin/sh", "sh", "-c", "kill -KILL $0", pid, (char *)NULL);
			_exit(127);
		}
		sleep(10);
		CHECK(!"still alive");
	}
	_exit(0);
}
