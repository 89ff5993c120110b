/* Ground truth for causal profilers: the hottest line is not the bottleneck.
 * A producer feeds a consumer through a bounded queue. Cost per item:
 *
 *   producer  PRODUCE 0.7             41% of the CPU, but it waits for room
 *   consumer  DECODE 0.6, STORE 0.4   35% and 24%, and together they set the pace
 *
 * Shortening a line by s shortens an item by 0 (PRODUCE), min(0.6 s, 30%)
 * (DECODE) or min(0.4 s, 30%) (STORE).
 *
 * Usage: pipeline [-n items] [-u steps] [-p percent] [-d percent] [-s percent]
 *   -p, -d, -s  really shorten that line, to measure the truth
 *   -u          the consumer's cost per item in loop steps
 */
#define _GNU_SOURCE 1
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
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

enum { CAPACITY = 4 };

static long items = 2000;
static uint64_t steps_produce, steps_decode, steps_store;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_room = PTHREAD_COND_INITIALIZER;
static pthread_cond_t has_item = PTHREAD_COND_INITIALIZER;
static int queued;

static void put(void)
{
	pthread_mutex_lock(&lock);
	while (queued == CAPACITY)
		pthread_cond_wait(&has_room, &lock);
	queued++;
	pthread_cond_signal(&has_item);
	pthread_mutex_unlock(&lock);
}

static void take(void)
{
	pthread_mutex_lock(&lock);
	while (queued == 0)
		pthread_cond_wait(&has_item, &lock);
	queued--;
	pthread_cond_signal(&has_room);
	pthread_mutex_unlock(&lock);
}

static void *producer(void *unused)
{
	for (long i = 0; i < items; i++) {
		BURN(steps_produce) /* MARK:PRODUCE */
		put();
	}
	return unused;
}

static void *consumer(void *unused)
{
	for (long i = 0; i < items; i++) {
		take();
		BURN(steps_decode) /* MARK:DECODE */
		BURN(steps_store) /* MARK:STORE */
		COZ_PROGRESS;
	}
	return unused;
}

static _Noreturn void usage(void)
{
	fputs("usage: pipeline [-n items] [-u steps] [-p percent] [-d percent] [-s percent]\n",
	      stderr);
	exit(2);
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
	double unit = 4e6, left_produce = 1, left_decode = 1, left_store = 1;
	pthread_t p, c;
	int opt;

	while ((opt = getopt(argc, argv, "n:u:p:d:s:")) != -1) {
		switch (opt) {
		case 'n':
			items = atol(optarg);
			break;
		case 'u':
			unit = atof(optarg);
			break;
		case 'p':
			left_produce = share_left(optarg);
			break;
		case 'd':
			left_decode = share_left(optarg);
			break;
		case 's':
			left_store = share_left(optarg);
			break;
		default:
			usage();
		}
	}
	if (items < 1 || !(unit >= 0))
		usage();
	steps_produce = (uint64_t)(unit * 0.7 * left_produce);
	steps_decode = (uint64_t)(unit * 0.6 * left_decode);
	steps_store = (uint64_t)(unit * 0.4 * left_store);

	double start = now();
	if (pthread_create(&p, NULL, producer, NULL) || pthread_create(&c, NULL, consumer, NULL)) {
		fputs("pipeline: cannot create a thread\n", stderr);
		return 1;
	}
	pthread_join(p, NULL);
	pthread_join(c, NULL);
	double wall = now() - start;
	printf("wall_s=%.4f item_ms=%.4f\n", wall, wall * 1e3 / (double)items);
	return 0;
}
