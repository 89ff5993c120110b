#include "plugins/memory/preload/next.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <stdatomic.h>

#include "plugins/memory/preload/module.h"

enum { ARENA_ALIGNMENT = 16 };

struct next next;
_Alignas(ARENA_ALIGNMENT) char arena[ARENA_SIZE];
static atomic_size_t arena_used;

void *arena_allocate(size_t size)
{
	if (size > ARENA_SIZE)
		return NULL;
	size_t whole = ARENA_ALIGNMENT + ((size + ARENA_ALIGNMENT) & -(size_t)ARENA_ALIGNMENT);
	size_t offset = atomic_fetch_add(&arena_used, whole);
	if (offset + whole > ARENA_SIZE)
		return NULL;
	size_t *block = (size_t *)(arena + offset + ARENA_ALIGNMENT);
	block[-1] = size;
	return block;
}

size_t arena_block_size(const void *block)
{
	return ((const size_t *)block)[-1];
}

void *next_symbol(const char *name)
{
	void *symbol = dlsym(RTLD_NEXT, name);
	while (!symbol && dlerror())
		continue;
	return symbol;
}

bool next_is_replaced(const char *name)
{
	void *definition = dlsym(RTLD_DEFAULT, name);
	if (module_map_at((uintptr_t)definition) == module_map_at((uintptr_t)arena))
		return false;
	/* A program that is not position-independent has a stub for each address that it takes. */
	Dl_info info;
	const Elf64_Sym *symbol = NULL;
	return dladdr1(definition, &info, (void **)&symbol, RTLD_DL_SYMENT) && symbol &&
	       symbol->st_shndx != SHN_UNDEF;
}

bool next_is_in_allocator(const void *function)
{
	const struct link_map *map = module_map_at((uintptr_t)function);
	return map == module_map_at((uintptr_t)next.malloc) &&
	       map != module_map_at((uintptr_t)gnu_get_libc_version());
}

#define FIND(name) (next.name = (__typeof__(next.name))next_symbol(#name))

void next_find(void)
{
	FIND(free);
	FIND(malloc);
	FIND(calloc);
	FIND(realloc);
	FIND(memalign);
	FIND(aligned_alloc);
	FIND(posix_memalign);
	FIND(valloc);
	FIND(pvalloc);
	FIND(mmap);
	FIND(munmap);
	FIND(mremap);
	FIND(brk);
	FIND(sbrk);
	FIND(sigaction);
	FIND(signal);
	FIND(dlmopen);
	FIND(exit);
	FIND(fork);
	FIND(kill);
	FIND(_exit);
}
