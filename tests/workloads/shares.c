/* Ground truth for stack samplers: three leaves take 60%, 30% and 10% of the CPU.
 *
 *   run > burn60
 *   run > outer > burn30
 *   run > outer > inner > burn10
 *
 * run() is called from main, or from worker() in each thread when -t is given.
 * Usage: shares [-n rounds] [-t threads] [-d depth]
 *   -d puts that many descend() frames of about 1 KiB above run(), to defeat
 *   unwinders that copy only the top of the stack.
 */
#define _GNU_SOURCE 1
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

/* Keeps a function out of line, uncloned and unmerged. */
#ifdef __clang__
#define FRAME __attribute__((noinline))
#else
#define FRAME __attribute__((noipa))
#endif

/* Placed after a call, prevents it from becoming a tail call. */
#define KEEP_FRAME() __asm__ volatile("")

/* A dependent multiply chain: constant cost per step, no memory traffic. */
#define BURN(steps) \
	for (uint64_t i_ = (steps), x_ = 3; i_; i_--) { \
		x_ *= x_; \
		__asm__ volatile("" : "+r"(x_)); \
	}

enum { MAX_THREADS = 256, UNIT = 100000 };

static long rounds = 1000;
static int depth;

FRAME static void burn60(uint64_t unit){ BURN(6 * unit) } FRAME
	static void burn30(uint64_t unit){ BURN(3 * unit) } FRAME
	static void burn10(uint64_t unit){ BURN(unit) }

FRAME static void inner(uint64_t unit)
{
	burn10(unit);
	KEEP_FRAME();
}

FRAME static void outer(uint64_t unit)
{
	burn30(unit);
	inner(unit);
	KEEP_FRAME();
}

FRAME static void run(void)
{
	unsigned seed = 1;

	for (long i = 0; i < rounds; i++) {
		/* Rounds vary in length so that they cannot lock step with a sampler. */
		uint64_t unit = UNIT / 2 + (uint64_t)rand_r(&seed) % UNIT;
		burn60(unit);
		outer(unit);
	}
}

FRAME static void descend(int levels)
{
	char pad[1000];

	if (levels > 1)
		descend(levels - 1);
	else
		run();
	__asm__ volatile("" : : "r"(pad) : "memory");
}

FRAME static void *worker(void *unused)
{
	(void)unused;
	depth ? descend(depth) : run();
	return NULL;
}

static double seconds(clockid_t clock)
{
	struct timespec t;

	clock_gettime(clock, &t);
	return (double)t.tv_sec + (double)t.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
	pthread_t ids[MAX_THREADS];
	int threads = 0, opt;

	while ((opt = getopt(argc, argv, "n:t:d:")) != -1) {
		switch (opt) {
		case 'n':
			rounds = atol(optarg);
			break;
		case 't':
			threads = atoi(optarg);
			break;
		case 'd':
			depth = atoi(optarg);
			break;
		default:
			threads = -1;
		}
	}
	if (threads < 0 || threads > MAX_THREADS) {
		fputs("usage: shares [-n rounds] [-t threads (0-256)] [-d depth]\n", stderr);
		return 2;
	}

	double start = seconds(CLOCK_MONOTONIC);
	if (threads == 0)
		depth ? descend(depth) : run();
	for (int i = 0; i < threads; i++) {
		if (pthread_create(&ids[i], NULL, worker, NULL) != 0) {
			fputs("shares: cannot create a thread\n", stderr);
			return 1;
		}
	}
	for (int i = 0; i < threads; i++)
		pthread_join(ids[i], NULL);
	printf("wall_s=%.4f cpu_s=%.4f\n", seconds(CLOCK_MONOTONIC) - start,
	       seconds(CLOCK_PROCESS_CPUTIME_ID));
	return 0;
}
