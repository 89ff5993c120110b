/* The malloc family. */
#include "plugins/memory/preload/hooks.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>

static void *own_block(size_t size)
{
	return writer_current == &writer_states[WRITER_CALLING_OUT] ? arena_allocate(size) : NULL;
}

static void *untraced_malloc(size_t size)
{
	void *block = own_block(size);
	return block || !next.malloc ? block : next.malloc(size);
}

static void *untraced_calloc(size_t count, size_t size)
{
	size_t total;
	void *block = __builtin_mul_overflow(count, size, &total) ? NULL : own_block(total);
	return block || !next.calloc ? block : next.calloc(count, size);
}

INJECT_EXPORT void *malloc(size_t size)
{
	return TRACE_ALLOCATION(size, next.malloc(size), untraced_malloc(size));
}

INJECT_EXPORT void free(void *block)
{
	hooks_free(CALLER, block);
}

INJECT_EXPORT void *calloc(size_t count, size_t size)
{
	return TRACE_ALLOCATION(count * size, next.calloc(count, size),
				untraced_calloc(count, size));
}

static void *move_from_arena(const void *old, size_t size)
{
	void *block = malloc(size);
	size_t kept = arena_block_size(old);
	return block ? memcpy(block, old, kept < size ? kept : size) : NULL;
}

static inline void *next_realloc(void *old, size_t size, int unused)
{
	return next.realloc(old, size);
}

HOT_INLINE void *resize(struct caller caller, void *old, size_t size)
{
	if (UNLIKELY(arena_owns(old)))
		return move_from_arena(old, size);
	if (old)
		return hooks_resize(caller, old, size, 0, next_realloc);
	if (sampling_skips(size))
		return next.realloc(NULL, size);
	struct writer *writer = writer_enter(caller);
	if (UNLIKELY(!writer))
		return untraced_malloc(size);
	writer_set_state(WRITER_IN_ALLOCATOR);
	void *block = next.realloc(NULL, size);
	writer_record_alloc(writer, caller, block, size);
	return block;
}

INJECT_EXPORT void *realloc(void *old, size_t size)
{
	return resize(CALLER, old, size);
}

INJECT_EXPORT void *reallocarray(void *old, size_t count, size_t size)
{
	size_t total;
	if (!__builtin_mul_overflow(count, size, &total))
		return resize(CALLER, old, total);
	errno = ENOMEM;
	return NULL;
}

#define TRACE_RARE(size, call) TRACE_ALLOCATION(size, call, call)

INJECT_EXPORT void *memalign(size_t alignment, size_t size)
{
	return TRACE_RARE(size, next.memalign(alignment, size));
}

INJECT_EXPORT void *aligned_alloc(size_t alignment, size_t size)
{
	return TRACE_RARE(size, next.aligned_alloc(alignment, size));
}

INJECT_EXPORT int posix_memalign(void **block, size_t alignment, size_t size)
{
	int error;
	(void)TRACE_RARE(size,
			 (error = next.posix_memalign(block, alignment, size)) ? NULL : *block);
	return error;
}

INJECT_EXPORT void *valloc(size_t size)
{
	return TRACE_RARE(size, next.valloc(size));
}

INJECT_EXPORT void *pvalloc(size_t size)
{
	return TRACE_RARE(size, next.pvalloc(size));
}
