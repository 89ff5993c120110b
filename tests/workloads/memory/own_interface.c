/* Calls jemalloc, or with -DMIMALLOC that allocator, by its own names. */
#include <stdlib.h>

void *mi_malloc(size_t size);
void *mallocx(size_t size, int flags);
void *rallocx(void *block, size_t size, int flags);
void dallocx(void *block, int flags);
void sdallocx(void *block, size_t size, int flags);

static void *volatile kept;

__attribute__((noinline)) static void site_direct(void)
{
#ifdef MIMALLOC
	kept = mi_malloc(100);
#else
	dallocx(rallocx(mallocx(100, 0), 5000, 0), 0);
	sdallocx(malloc(200), 200, 0);
	free(mallocx(300, 0));
	kept = mallocx(400, 0);
#endif
}

int main(void)
{
	free(kept = malloc(1));
	site_direct();
	return 0;
}
