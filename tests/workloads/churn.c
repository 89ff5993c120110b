/* churn: an allocation-heavy benchmark whose totals are known exactly.
 *
 *   cc -O2 -g -fomit-frame-pointer -pthread churn.c -o churn
 *   ./churn THREADS ALLOCATIONS_PER_THREAD DEPTH
 *
 * Every allocation is reached through one of 64 call paths, picked at random,
 * with DEPTH frames between worker() and malloc(). The paths fork at the
 * outermost of those frames, so consecutive stacks share almost nothing: the
 * hard case for an unwinder that reuses the previous stack.
 *
 * The printed totals cover leaf() only; libc adds a few blocks of its own.
 */
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { FORKS = 3, MIN_DEPTH = FORKS + 2, MAX_DEPTH = 4096, MAX_THREADS = 256, WINDOW = 4096 };

struct worker {
	_Alignas(64) pthread_t thread;
	uint64_t random, quota, allocations, bytes;
	unsigned depth;
	void *live[WINDOW];
};

/* Frames must survive the optimiser: no inlining, merging or tail calls. */
#ifdef __clang__
#define FRAME __attribute__((noinline))
#else
#define FRAME __attribute__((noipa))
#endif
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")

static uint64_t next_random(struct worker *w)
{
	w->random = w->random * 6364136223846793005u + 1442695040888963407u;
	return w->random >> 24;
}

/* About 94% up to 135 bytes, 6% up to 1 KiB, 0.4% up to 16 KiB. */
static size_t pick_size(uint64_t r)
{
	unsigned class = r & 255;
	size_t mask = class == 0 ? 16383 : class < 16 ? 1023 : 127;
	return 8 + ((r >> 8) & mask);
}

/* Replaces a random block of the live window, so lifetimes vary widely. */
static FRAME void leaf(struct worker *w)
{
	uint64_t r = next_random(w);
	size_t size = pick_size(r);
	void **slot = &w->live[(r >> 24) % WINDOW];

	if (*slot)
		free(*slot);
	char *block = malloc(size);
	if (!block)
		abort();
	block[0] = 1;
	*slot = block;
	w->allocations++;
	w->bytes += size;
}

static FRAME void descend(struct worker *w, unsigned frames)
{
	if (frames > 1)
		descend(w, frames - 1);
	else
		leaf(w);
	NO_TAIL_CALL();
}

/* Three levels of four functions make 64 paths; each has its own frame size. */
typedef void step(struct worker *, unsigned path);
#define STEP(name, pad, call) \
	static FRAME void name(struct worker *w, unsigned path) \
	{ \
		volatile char frame[pad]; \
		frame[0] = (char)path; \
		call; \
		(void)frame[0]; \
	}
#define LEVEL(name, call) \
	STEP(name##_a, 16, call) \
	STEP(name##_b, 32, call) \
	STEP(name##_c, 48, call) \
	STEP(name##_d, 64, call) \
	static step *const name[] = { name##_a, name##_b, name##_c, name##_d };

LEVEL(inner, descend(w, w->depth - FORKS - 1))
LEVEL(middle, inner[path & 3](w, path >> 2))
LEVEL(outer, middle[path & 3](w, path >> 2))

static void *worker(void *arg)
{
	struct worker *w = arg;

	while (w->allocations < w->quota) {
		unsigned path = next_random(w) >> 16;
		outer[path & 3](w, path >> 2);
	}
	for (size_t i = 0; i < WINDOW; i++)
		free(w->live[i]);
	return NULL;
}

static int parse(const char *text, uint64_t min, uint64_t max, uint64_t *value)
{
	char *end;

	*value = strtoull(text, &end, 10);
	return end != text && !*end && *value >= min && *value <= max;
}

int main(int argc, char **argv)
{
	static struct worker workers[MAX_THREADS];
	uint64_t threads, quota, depth, allocations = 0, bytes = 0;

	if (argc != 4 || !parse(argv[1], 1, MAX_THREADS, &threads) ||
	    !parse(argv[2], 0, INT64_MAX, &quota) ||
	    !parse(argv[3], MIN_DEPTH, MAX_DEPTH, &depth)) {
		fprintf(stderr, "usage: churn THREADS(1-%d) ALLOCATIONS_PER_THREAD DEPTH(%d-%d)\n",
			MAX_THREADS, MIN_DEPTH, MAX_DEPTH);
		return 2;
	}
	for (uint64_t i = 0; i < threads; i++) {
		struct worker *w = &workers[i];

		w->random = i + 1;
		w->quota = quota;
		w->depth = (unsigned)depth;
		if (pthread_create(&w->thread, NULL, worker, w)) {
			fputs("churn: cannot start a thread\n", stderr);
			return 1;
		}
	}
	for (uint64_t i = 0; i < threads; i++) {
		pthread_join(workers[i].thread, NULL);
		allocations += workers[i].allocations;
		bytes += workers[i].bytes;
	}
	printf("allocations=%" PRIu64 " bytes=%" PRIu64 "\n", allocations, bytes);
	return 0;
}
