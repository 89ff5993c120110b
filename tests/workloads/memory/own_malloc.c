/* A program with malloc built in, whose blocks no preloaded library can see. */
#include "../awkward/awkward.h"

static _Alignas(16) char heap[1 << 20];
static size_t used;

void *malloc(size_t size)
{
	size_t start = used;
	used += (size + 15) & ~(size_t)15;
	return used <= sizeof heap ? heap + start : NULL;
}

void *calloc(size_t count, size_t size)
{
	return malloc(count * size);
}

void *realloc(void *old, size_t size)
{
	void *block = malloc(size);
	return old && block ? memmove(block, old, size) : block;
}

void free(void *block)
{
}

int main(void)
{
	CHURN(10, 100);
	return 0;
}
