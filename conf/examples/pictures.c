/* An example for the causal and zones lanes. One thread finishes pictures while another draws the
 * next ones.
 *
 * A CPU profile puts `draw` first, yet making it faster gains nothing: its thread already waits for
 * the other. That one sets the pace, and does less in each of `blur` and `checksum`.
 *
 *     cc -O2 -g -pthread pictures.c -o pictures && profrun -l causal -- ./pictures
 */
#include <pthread.h>
#include <semaphore.h>
#include <stdint.h>
#include <stdio.h>

/* Without profrun's header, the causal lane measures whole runs. */
#if __has_include(<profrun/mark.h>)
#include <profrun/mark.h>
#else
#define PROFRUN_PROGRESS(name)
#define PROFRUN_ZONE(name)
#endif

enum { PICTURES = 600, PIXELS = 1 << 14, SLOTS = 2 };
enum { DRAW_PASSES = 32, BLUR_PASSES = 24, CHECKSUM_PASSES = 18 };

static uint32_t pictures[SLOTS][PIXELS];
static sem_t empty, drawn;

/* Exported, so that a stripped copy keeps their names. In each, a step needs the one before, so a
 * pass costs the same in all three. */
void draw(uint32_t *picture, uint32_t state);
void blur(uint32_t *picture);
uint32_t checksum(const uint32_t *picture, uint32_t state);

__attribute__((noinline)) void draw(uint32_t *picture, uint32_t state)
{
	for (uint32_t i = 0; i < DRAW_PASSES * PIXELS; i++)
		picture[i % PIXELS] = state = (state ^ i) * 0x01000193U;
}

__attribute__((noinline)) void blur(uint32_t *picture)
{
	for (uint32_t i = 0, state = 0; i < BLUR_PASSES * PIXELS; i++)
		picture[i % PIXELS] = state = (state ^ picture[i % PIXELS]) * 0x01000193U;
}

__attribute__((noinline)) uint32_t checksum(const uint32_t *picture, uint32_t state)
{
	for (uint32_t i = 0; i < CHECKSUM_PASSES * PIXELS; i++)
		state = (state ^ picture[i % PIXELS]) * 0x01000193U;
	return state;
}

static void *draw_all(void *unused)
{
	for (uint32_t i = 0; i < PICTURES; i++) {
		sem_wait(&empty);
		PROFRUN_ZONE("draw");
		draw(pictures[i % SLOTS], i);
		sem_post(&drawn);
	}
	return unused;
}

int main(void)
{
	pthread_t artist;
	if (sem_init(&empty, 0, SLOTS) || sem_init(&drawn, 0, 0) ||
	    pthread_create(&artist, NULL, draw_all, NULL)) {
		fputs("pictures: cannot start a thread\n", stderr);
		return 1;
	}
	uint32_t sum = 0;
	for (uint32_t i = 0; i < PICTURES; i++) {
		sem_wait(&drawn);
		PROFRUN_ZONE("finish");
		blur(pictures[i % SLOTS]);
		sum = checksum(pictures[i % SLOTS], sum);
		sem_post(&empty);
		PROFRUN_PROGRESS("picture");
	}
	pthread_join(artist, NULL);
	printf("%08x\n", (unsigned)sum);
	return 0;
}
