/* Allocates by the second in which it runs, as with a generator that is seeded from the time. */
#include <stdlib.h>
#include <time.h>

static void *volatile block;

int main(void)
{
	for (long left = time(NULL) % 100 * 100; left >= 0; left--) {
		block = malloc(8);
		free(block);
	}
	return 0;
}
