/* Allocates by SEED, as with a generator of its own that is seeded from the time or the pid. */
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#ifndef SEED
#define SEED time(NULL)
#endif

static void *volatile block;

int main(void)
{
	for (long left = (long)SEED % 701 * 20; left >= 0; left--) {
		block = malloc(8);
		free(block);
	}
	return 0;
}
