/* Producers allocate; consumers on other threads realloc and free, so
 * addresses move between threads all the time.
 * Trap: an address is reused before its release is recorded, which shows up
 * as phantom leaks or unmatched frees.
 *
 * Right answer (calls, bytes); no site leaks; exit 0:
 *   site_produce  40000  80000000
 *   site_consume  40000  160000000  the reallocs, at their new size
 */
#include "awkward.h"
#include <pthread.h>

enum { PAIRS = 2, BLOCKS = 20000 };

SITE void *site_produce(void *channel)
{
	for (int i = 0; i < BLOCKS; i++) {
		void *block = malloc(2000); /* Too large for glibc's thread cache. */
		CHECK(write(((int *)channel)[1], &block, sizeof block) == sizeof block);
	}
	return NULL;
}

SITE void *site_consume(void *channel)
{
	for (int i = 0; i < BLOCKS; i++) {
		void *block;
		CHECK(read(((int *)channel)[0], &block, sizeof block) == sizeof block);
		block = realloc(block, 4000);
		CHECK(block != NULL);
		free(block);
	}
	return NULL;
}

int main(void)
{
	int channels[PAIRS][2];
	pthread_t threads[PAIRS][2];
	for (int i = 0; i < PAIRS; i++) {
		CHECK(pipe(channels[i]) == 0);
		CHECK(pthread_create(&threads[i][0], NULL, site_produce, channels[i]) == 0);
		CHECK(pthread_create(&threads[i][1], NULL, site_consume, channels[i]) == 0);
	}
	for (int i = 0; i < PAIRS; i++) {
		pthread_join(threads[i][0], NULL);
		pthread_join(threads[i][1], NULL);
	}
	return 0;
}
