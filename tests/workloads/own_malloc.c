/* Has an allocator linked in, which takes the place of libc's for every library too. */
#include <stdlib.h>
#include <string.h>

static _Alignas(16) char pool[1 << 20];
static size_t used;

void *malloc(size_t size)
{
	char *block = pool + used;
	used += (size + 15) & ~(size_t)15;
	return used <= sizeof pool ? block : NULL;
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
	(void)block;
}

int main(void)
{
	return malloc(1000) ? 0 : 1;
}
