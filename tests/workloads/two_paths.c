/* Ground truth for causal profilers: two threads meet at the end of each round.
 * Path B is 70% as long as path A, so shortening A by s shortens a round by
 * min(s, 30%), and shortening B gains nothing.
 *
 * Usage: two_paths [-n rounds] [-u steps] [-a percent] [-b percent] [-w wait]
 *   -a, -b  really shorten that path, to measure the truth
 *   -u      length of path A in loop steps
 *   -w      how the threads meet: barrier (default), sem, futex or pipe
 */
#define _GNU_SOURCE 1
#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#if defined(NO_COZ)
#define COZ_PROGRESS
#elif __has_include(<coz.h>)
#include <coz.h>
#else
#include <profrun/mark.h>
#define COZ_PROGRESS PROFRUN_PROGRESS("progress")
#endif

/* A dependent multiply chain: constant cost per step, all on the caller's line. */
#define BURN(steps) \
	for (uint64_t i_ = (steps), x_ = 3; i_; i_--) { \
		x_ *= x_; \
		__asm__ volatile("" : "+r"(x_)); \
	}

static long rounds = 1000;
static uint64_t steps_a, steps_b;

/* Each meet_* returns once both sides (0 and 1) have called it. */
static pthread_barrier_t barrier;
static sem_t sems[2];
static atomic_uint arrivals[2];
static int pipes[2][2];

static void meet_barrier(int side)
{
	(void)side;
	pthread_barrier_wait(&barrier);
}

static void meet_sem(int side)
{
	sem_post(&sems[!side]);
	while (sem_wait(&sems[side]) != 0 && errno == EINTR)
		continue;
}

static void meet_futex(int side)
{
	unsigned behind = atomic_fetch_add(&arrivals[side], 1);

	syscall(SYS_futex, &arrivals[side], FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
	while (atomic_load(&arrivals[!side]) == behind)
		syscall(SYS_futex, &arrivals[!side], FUTEX_WAIT_PRIVATE, behind, NULL, NULL, 0);
}

static void meet_pipe(int side)
{
	char token = 0;

	while (write(pipes[!side][1], &token, 1) < 0 && errno == EINTR)
		continue;
	while (read(pipes[side][0], &token, 1) < 0 && errno == EINTR)
		continue;
}

static void (*meet)(int side) = meet_barrier;

static void *path_a(void *unused)
{
	for (long i = 0; i < rounds; i++) {
		BURN(steps_a) /* MARK:A */
		meet(0);
		COZ_PROGRESS;
	}
	return unused;
}

static void *path_b(void *unused)
{
	for (long i = 0; i < rounds; i++) {
		BURN(steps_b) /* MARK:B */
		meet(1);
	}
	return unused;
}

static _Noreturn void usage(void)
{
	fputs("usage: two_paths [-n rounds] [-u steps] [-a percent] [-b percent]"
	      " [-w barrier|sem|futex|pipe]\n",
	      stderr);
	exit(2);
}

static void choose_wait(const char *name)
{
	if (strcmp(name, "sem") == 0)
		meet = meet_sem;
	else if (strcmp(name, "futex") == 0)
		meet = meet_futex;
	else if (strcmp(name, "pipe") == 0)
		meet = meet_pipe;
	else if (strcmp(name, "barrier") != 0)
		usage();
}

static double share_left(const char *percent)
{
	double cut = atof(percent);

	if (!(cut >= 0 && cut <= 100))
		usage();
	return 1 - cut / 100;
}

static double now(void)
{
	struct timespec t;

	clock_gettime(CLOCK_MONOTONIC, &t);
	return (double)t.tv_sec + (double)t.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
	double unit = 8e6, left_a = 1, left_b = 1;
	pthread_t a, b;
	int opt;

	while ((opt = getopt(argc, argv, "n:u:a:b:w:")) != -1) {
		switch (opt) {
		case 'n':
			rounds = atol(optarg);
			break;
		case 'u':
			unit = atof(optarg);
			break;
		case 'a':
			left_a = share_left(optarg);
			break;
		case 'b':
			left_b = share_left(optarg);
			break;
		case 'w':
			choose_wait(optarg);
			break;
		default:
			usage();
		}
	}
	if (rounds < 1 || !(unit >= 0))
		usage();
	steps_a = (uint64_t)(unit * left_a);
	steps_b = (uint64_t)(unit * 0.7 * left_b);

	double start = now();
	if (pthread_barrier_init(&barrier, NULL, 2) || sem_init(&sems[0], 0, 0) ||
	    sem_init(&sems[1], 0, 0) || pipe(pipes[0]) || pipe(pipes[1]) ||
	    pthread_create(&a, NULL, path_a, NULL) || pthread_create(&b, NULL, path_b, NULL)) {
		fputs("two_paths: setup failed\n", stderr);
		return 1;
	}
	pthread_join(a, NULL);
	pthread_join(b, NULL);
	double wall = now() - start;
	printf("wall_s=%.4f round_ms=%.4f\n", wall, wall * 1e3 / (double)rounds);
	return 0;
}
