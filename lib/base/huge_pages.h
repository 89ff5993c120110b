/* A large table would otherwise spend a quarter of its time in page faults and TLB misses. */
#ifndef LIB_BASE_HUGE_PAGES_H
#define LIB_BASE_HUGE_PAGES_H

#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

/* For a block from malloc, which it gives back. It does nothing for a small one. */
static inline void *with_huge_pages(void *block, size_t bytes)
{
	enum { HUGE_PAGE_BYTES = 2 << 20 };
	if (bytes >= HUGE_PAGE_BYTES) {
		size_t before = (uintptr_t)block % (size_t)getpagesize();
		madvise((void *)((uintptr_t)block - before), before + bytes, MADV_HUGEPAGE);
	}
	return block;
}

#endif
