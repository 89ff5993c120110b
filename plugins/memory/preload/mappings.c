/* mmap and its kin. libc's own calls, as for malloc's heap and threads' stacks, do not come here.
 *
 * A call that cannot be recorded is passed over in silence. Its pages are then unexplained in the
 * resident set, and are searched for pointers like any others. */
#include <stdarg.h>
#include <sys/mman.h>

#include "plugins/memory/preload/hooks.h"

enum { RECORD_WORDS = 5 }; /* with its time */

static void put_range(struct writer *writer, uint64_t time, enum trace_long_kind kind,
		      uint32_t stack, uintptr_t address, size_t size)
{
	uint64_t *words = writer_put_timed(writer, time, kind, stack, 2);
	words[0] = address;
	words[1] = size;
}

/* The allocator's call is part of a malloc that has yet to be recorded, and must leave room for
 * it. Inside a realloc, that event has its time already, and this record must not be later. */
static void record_inside_allocator(enum trace_long_kind kind, uintptr_t address, size_t size)
{
	struct writer *writer = writer_own();
	if (!writer)
		return;
	struct ring_writer *ring = &writer->ring;
	writer_set_state(WRITER_RECORDING);
	if (!writer_is_in_event(writer)) {
		ring->cursor = ring_reserve(ring, RECORD_WORDS);
		put_range(writer, ring_begin(ring), kind, 0, address, size);
		ring_publish(ring);
	} else if (ring->chunk->words + RING_CHUNK_WORDS - ring->cursor >
		   RING_EVENT_WORDS - RECORD_WORDS) {
		put_range(writer, ring->clock, kind, 0, address, size);
	}
	writer_set_state(WRITER_IN_ALLOCATOR);
}

static void record(struct caller caller, enum trace_long_kind kind, uintptr_t address, size_t size)
{
	if (!session.settings.records_mappings || !size ||
	    writer_current == &writer_states[WRITER_RECORDING])
		return;
	int saved = errno;
	bool is_nested = writer_current == &writer_states[WRITER_IN_ALLOCATOR];
	if (kind == TRACE_MAP &&
	    (is_nested || range_holds(session.allocator, caller.return_address)))
		kind = TRACE_ALLOCATOR_MAP;
	struct writer *writer = is_nested ? NULL : writer_enter(caller);
	if (is_nested) {
		record_inside_allocator(kind, address, size);
	} else if (writer) {
		writer_set_state(WRITER_RECORDING);
		uint32_t stack = kind == TRACE_MAP
					 ? stack_cache_identify(writer, writer->stacks, caller)
					 : 0;
		put_range(writer, ring_begin(&writer->ring), kind, stack, address, size);
		writer_end(writer);
	}
	errno = saved;
}

static size_t whole_pages(size_t size)
{
	size_t page = (size_t)getpagesize();
	return (size + page - 1) & -page;
}

/* The frame that CALLER points to must last through the call. */
#define RECORD(...) (record(CALLER, __VA_ARGS__), atomic_signal_fence(memory_order_seq_cst))

INJECT_EXPORT void *mmap(void *wanted, size_t size, int protection, int flags, int fd, off_t offset)
{
	session_start();
	/* An allocator may map while the real functions are being looked up. */
	void *address = next.mmap ? next.mmap(wanted, size, protection, flags, fd, offset)
				  : (void *)syscall(SYS_mmap, wanted, size, (long)protection,
						    (long)flags, (long)fd, offset);
	if (address == MAP_FAILED)
		return address;
	if (writer_current == &writer_states[WRITER_CALLING_OUT] &&
	    !range_holds(session.allocator, CALLER.return_address))
		session_mark_as_own((uintptr_t)address, size);
	RECORD(TRACE_MAP, (uintptr_t)address, whole_pages(size));
	return address;
}

INJECT_EXPORT void *mmap64(void *wanted, size_t size, int protection, int flags, int fd,
			   off64_t offset) __attribute__((alias("mmap")));

/* It is recorded first, because another thread may get the same address at once. */
INJECT_EXPORT int munmap(void *address, size_t size)
{
	session_start();
	if (whole_pages((uintptr_t)address) == (uintptr_t)address) {
		if (writer_current != &writer_states[WRITER_CALLING_OUT])
			request_before_release(size);
		RECORD(TRACE_UNMAP, (uintptr_t)address, whole_pages(size));
	}
	return next.munmap ? next.munmap(address, size) : (int)syscall(SYS_munmap, address, size);
}

INJECT_EXPORT void *mremap(void *old, size_t old_size, size_t size, int flags, ...)
{
	enum { KEEPS_OLD = 4 }; /* MREMAP_DONTUNMAP */
	va_list rest;
	va_start(rest, flags);
	void *wanted = flags & (MREMAP_FIXED | KEEPS_OLD) ? va_arg(rest, void *) : NULL;
	va_end(rest);
	session_start();
	if (size < old_size)
		request_before_release(old_size - size);
	void *address = next.mremap(old, old_size, size, flags, wanted);
	if (address == MAP_FAILED)
		return address;
	if (!(flags & KEEPS_OLD))
		RECORD(TRACE_UNMAP, (uintptr_t)old, whole_pages(old_size));
	RECORD(TRACE_MAP, (uintptr_t)address, whole_pages(size));
	return address;
}

HOT_INLINE void record_break(struct caller caller, uintptr_t before, uintptr_t after)
{
	if (after > before)
		record(caller, TRACE_MAP, before, after - before);
	else
		record(caller, TRACE_UNMAP, after, before - after);
	atomic_signal_fence(memory_order_seq_cst);
}

INJECT_EXPORT void *sbrk(intptr_t increment)
{
	session_start();
	void *before = next.sbrk(increment);
	if (before != (void *)-1)
		record_break(CALLER, (uintptr_t)before, (uintptr_t)before + (uintptr_t)increment);
	return before;
}

INJECT_EXPORT int brk(void *wanted)
{
	session_start();
	uintptr_t before = (uintptr_t)next.sbrk(0);
	int result = next.brk(wanted);
	if (result == 0)
		record_break(CALLER, before, (uintptr_t)next.sbrk(0));
	return result;
}
