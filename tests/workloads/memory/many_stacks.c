/* Allocates and frees 8 bytes from each of 2^19 stacks, in about 1 MiB of memory. */
#include <stdlib.h>

static void *volatile sink;

__attribute__((noinline)) static void branch(int depth)
{
	if (!depth) {
		sink = malloc(8);
		free(sink);
		return;
	}
	branch(depth - 1);
	sink = NULL;
	branch(depth - 1);
	sink = NULL;
}

int main(void)
{
	branch(19);
	return 0;
}
