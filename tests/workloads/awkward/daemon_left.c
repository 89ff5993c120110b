/* Exits at once, leaving a daemon in its own session that ignores SIGTERM
 * and holds stdout and stderr for three seconds (or argv[1] seconds).
 * Trap: the runner waits for end of file, a process-group kill misses the
 * daemon, and the daemon later overwrites the tool's output.
 *
 * Right answer (calls, bytes); the run ends when the first process exits 0,
 * and the daemon is reported as left behind:
 *   site_main    10  1000
 *   site_daemon   0     0  its 7 late allocations are not part of the run
 */
#include "awkward.h"
#include <signal.h>
#include <sys/wait.h>

SITE void site_main(void)
{
	CHURN(10, 100);
}
SITE void site_daemon(void)
{
	CHURN(7, 700);
}

int main(int argc, char **argv)
{
	pid_t child = fork();
	CHECK(child >= 0);
	if (child == 0) {
		setsid();
		signal(SIGTERM, SIG_IGN);
		if (fork() == 0) {
			sleep(argc > 1 ? (unsigned)atoi(argv[1]) : 3);
			site_daemon();
		}
		_exit(0);
	}
	CHECK(waitpid(child, NULL, 0) == child);
	site_main();
	return 0;
}
