/* Sleeps without retrying on EINTR, then runs its own ITIMER_PROF profiler.
 * It also needs to be single-threaded, and errno to survive free().
 * Trap: a sampler takes over SIGPROF or interrupts the sleep; a tracer starts
 * a thread of its own or changes errno.
 *
 * Right answer (calls, bytes); about 0.2 s asleep, then 20 ticks (0.2 s of
 * CPU) in spin(); exit 0:
 *   site_work  5000  320000
 */
#include "awkward.h"
#include <errno.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <time.h>

static volatile sig_atomic_t ticks;

static void on_tick(int signal_number)
{
	(void)signal_number;
	ticks++;
}

SITE void site_work(void)
{
	for (int i = 0; i < 5000; i++) {
		void *block = malloc(64);
		errno = EDOM;
		free(block);
		CHECK(errno == EDOM);
	}
}

SITE void spin(void)
{
	while (ticks < 20)
		continue;
}

int main(void)
{
	alarm(20); /* Stolen ticks become a failure instead of a hang. */
	site_work();
	CHECK(nanosleep(&(struct timespec){ 0, 200000000 }, NULL) == 0);

	struct sigaction ours = { .sa_handler = on_tick }, before;
	struct itimerval every_10ms = { { 0, 10000 }, { 0, 10000 } };
	CHECK(sigaction(SIGPROF, &ours, &before) == 0 && before.sa_handler == SIG_DFL);
	CHECK(setitimer(ITIMER_PROF, &every_10ms, NULL) == 0);
	spin();
	CHECK(setitimer(ITIMER_PROF, &(struct itimerval){ 0 }, NULL) == 0);

	struct stat tasks; /* The link count is two plus the number of threads. */
	CHECK(stat("/proc/self/task", &tasks) == 0 && tasks.st_nlink == 3);
	return 0;
}
