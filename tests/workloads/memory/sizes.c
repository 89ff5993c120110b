/* Allocations of many sizes, of which some stay live and some are moved, for sampling. */
#include <stdlib.h>

enum { SLOTS = 4096, ROUNDS = 100000 };

int main(void)
{
	static void *volatile slots[SLOTS];
	unsigned state = 1;
	for (int round = 0; round < ROUNDS; round++) {
		state = state * 1103515245 + 12345;
		size_t slot = (state >> 8) % SLOTS, size = (size_t)8 << (state >> 24) % 10;
		if (round % 3) {
			free(slots[slot]);
			slots[slot] = malloc(size);
		} else {
			slots[slot] = realloc(slots[slot], size);
		}
	}
	return 0;
}
