/* Takes time in proportion to its argument: so many dependent updates of a 256 KiB table. */
#include <stdint.h>
#include <stdlib.h>

enum { SLOTS = 1 << 15 };
static volatile uint64_t table[SLOTS];

int main(int argc, char **argv)
{
	uint64_t state = 1;
	for (long steps = argc > 1 ? strtol(argv[1], NULL, 10) : 0; steps > 0; steps--) {
		state = state * UINT64_C(6364136223846793005) + table[state >> 49] + 1;
		table[state >> 49] = state;
	}
	return 0;
}
