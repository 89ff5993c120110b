/* causal_traps CASE UNITS [PERCENT]: programs on which virtual speed-ups mislead. PERCENT really
 * shortens the line that is marked with the case's name. A unit is about 1 ms; each comment gives
 * what removing that line gains.
 *
 *   queue    a consumer (QUEUE 1.0) behind a producer (0.7) and a queue with no limit: 30%
 *   lock     two threads take turns at a lock (LOCK) that they hold for microseconds
 *   paced    each frame (PACED 1.0) starts on a 3 ms grid: nothing
 *   napping  the same work, with a sleep of fixed length after it: about a third
 *   setup    SETUP fills the first half of the run, and a tenth of the second: 55%
 *   late     requests (LATE) come only in the second half of the run: all of their latency
 *   cancelled  all the work is WATCHED, beside an idle thread that is then cancelled: 100%
 *   signalled  the same, but a signal ends the idle thread's wait
 *   forked     a child does that work, and its end interrupts the parent's wait
 */
#define _GNU_SOURCE 1
#include <poll.h>
#include <profrun/mark.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define BURN(share) \
	for (uint64_t i_ = (uint64_t)((share)*1e6), x_ = 3; i_; i_--) { \
		x_ *= x_; \
		__asm__ volatile("" : "+r"(x_)); \
	}
#define EACH_UNIT for (long unit = 0; unit < units; unit++)

enum { FRAME_NS = 3000000, NS_PER_S = 1000000000, TURNS_IN_A_UNIT = 100 };

static long units;
static double left = 1;
static sem_t items;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void run_beside(void *(*one)(void *), void *(*other)(void *))
{
	pthread_t thread;
	if (pthread_create(&thread, NULL, one, NULL) != 0)
		exit(1);
	other(NULL);
	pthread_join(thread, NULL);
}

static void *produce(void *unused)
{
	EACH_UNIT
	{
		BURN(0.7)
		sem_post(&items);
	}
	return unused;
}

static void *consume(void *unused)
{
	EACH_UNIT
	{
		sem_wait(&items);
		BURN(left) /* MARK:QUEUE */
		PROFRUN_PROGRESS("item");
	}
	return unused;
}

static void queue(void)
{
	sem_init(&items, 0, 0);
	run_beside(produce, consume);
}

static void *take_turns(void *unused)
{
	EACH_UNIT
	{
		for (int turn = 0; turn < TURNS_IN_A_UNIT; turn++) {
			pthread_mutex_lock(&mutex);
			BURN(0.005 * left) /* MARK:LOCK */
			pthread_mutex_unlock(&mutex);
			BURN(0.003)
		}
		PROFRUN_PROGRESS("turns");
	}
	return unused;
}

static void lock(void)
{
	run_beside(take_turns, take_turns);
}

static void paced(void)
{
	struct timespec due;
	clock_gettime(CLOCK_MONOTONIC, &due);
	EACH_UNIT
	{
		BURN(left) /* MARK:PACED */
		PROFRUN_PROGRESS("frame");
		due.tv_sec += (due.tv_nsec + FRAME_NS) / NS_PER_S;
		due.tv_nsec = (due.tv_nsec + FRAME_NS) % NS_PER_S;
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
	}
}

static void napping(void)
{
	EACH_UNIT
	{
		BURN(left) /* MARK:NAPPING */
		PROFRUN_PROGRESS("frame");
		usleep(2000);
	}
}

__attribute__((noinline)) static void shared_step(double share)
{
	BURN(share * left) /* MARK:SETUP */
}

static void setup(void)
{
	shared_step((double)units);
	EACH_UNIT
	{
		shared_step(0.1);
		BURN(0.9) /* MARK:STEADY */
		PROFRUN_PROGRESS("item");
	}
}

static void late(void)
{
	BURN((double)units)
	EACH_UNIT
	{
		PROFRUN_LATENCY_BEGIN("request");
		BURN(left) /* MARK:LATE */
		PROFRUN_LATENCY_END("request");
	}
}

static void on_signal(int number)
{
	sem_post(&items);
}

static void *stay_idle(void *unused)
{
	while (sem_trywait(&items) != 0)
		sleep(100);
	return unused;
}

static void do_watched_work(void)
{
	BURN((double)units * left) /* MARK:WATCHED */
}

static void watched(int stop_signal)
{
	pthread_t thread;
	sem_init(&items, 0, 0);
	signal(SIGUSR1, on_signal);
	if (pthread_create(&thread, NULL, stay_idle, NULL) != 0)
		exit(1);
	do_watched_work();
	if (stop_signal)
		pthread_kill(thread, stop_signal);
	else
		pthread_cancel(thread);
	pthread_join(thread, NULL);
}

static void cancelled(void)
{
	watched(0);
}

static void signalled(void)
{
	watched(SIGUSR1);
}

static void forked(void)
{
	sigset_t held, usual;
	sem_init(&items, 0, 0);
	sigemptyset(&held);
	sigaddset(&held, SIGCHLD);
	sigprocmask(SIG_BLOCK, &held, &usual);
	signal(SIGCHLD, on_signal);
	if (fork() == 0) {
		do_watched_work();
		_exit(0);
	}
	ppoll(NULL, 0, NULL, &usual);
	wait(NULL);
}

int main(int argc, char **argv)
{
#define CASE(name) \
	if (strcmp(argv[1], #name) == 0) \
	name()
	if (argc < 3)
		return 2;
	units = atol(argv[2]);
	if (argc > 3)
		left = 1 - atof(argv[3]) / 100;
	CASE(queue);
	CASE(lock);
	CASE(paced);
	CASE(napping);
	CASE(setup);
	CASE(late);
	CASE(cancelled);
	CASE(signalled);
	CASE(forked);
	return 0;
}
