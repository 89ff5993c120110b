#include "plugins/memory/supervisor/lost.h"

#include "lib/base/file.h"
#include "plugins/memory/supervisor/epoll_data.h"
#include "plugins/memory/supervisor/marker.h"
#include "plugins/memory/supervisor/own_stack.h"

/* A function may keep its variables this far below the stack pointer. */
enum { RED_ZONE = 128, ADDRESSES_IN_CHUNK = 4096 };
/* The code that a coroutine returns to is no longer than this, and may itself call exit. */
enum { CONTEXT_RETURN_BYTES = 64 };

/* The part of a ucontext_t, from uc_link on, by which a signal's frame is known. */
struct signal_context {
	uint64_t link, stack_start, stack_flags, stack_size;
};

static bool area_holds(const struct area *area, uint64_t address)
{
	return address >= area->mapping.start && address < area->mapping.end;
}

/* It is deep in the tracer, whose frames and registers mean nothing. */
static bool is_exiting(const struct lost_search *search, const struct stopped_thread *thread)
{
	const struct area *area = address_space_find(search->space, search->exit_stack);
	if (!area || !area_holds(area, thread->stack_pointer) ||
	    thread->stack_pointer > search->exit_stack)
		return false;
	for (size_t i = 0; i < search->threads->count; i++) {
		uint64_t other = search->threads->each[i].stack_pointer;
		if (other > thread->stack_pointer && other <= search->exit_stack)
			return false;
	}
	return true;
}

static bool is_alive(const struct lost_search *search, uint64_t tid)
{
	for (size_t i = 0; i < search->threads->count; i++) {
		if ((uint64_t)search->threads->each[i].tid == tid)
			return true;
	}
	return tid == (uint64_t)search->space->tid;
}

/* libc keeps the stack of a thread that has ended, and with it what that thread returned. */
static uint64_t end_of_dead_frames(const struct lost_search *search, const struct area *area)
{
	uint64_t end = UINT64_MAX;
	VECTOR_EACH(thread, search->process->threads) {
		if (!area_holds(area, thread->stack_end))
			continue;
		if (!search->tids_are_ours || is_alive(search, thread->id))
			return area->mapping.start;
		end = smaller(end, thread->stack_end);
	}
	return end == UINT64_MAX ? area->mapping.start : end;
}

/* Whether the words at `address` are what makecontext or the kernel leaves at the top of a stack
 * that it is given. A signal's frame describes the alternate stack that it lies on. */
static bool tops_inner_stack(const struct lost_search *search, const struct area *area,
			     uint64_t start, uint64_t address, const uint64_t *words)
{
	struct signal_context context;
	memcpy(&context, words, sizeof context);
	if (search->context_return && words[0] - search->context_return < CONTEXT_RETURN_BYTES)
		return true;
	return !context.link && area_holds(area, context.stack_start) &&
	       context.stack_start <= start + RED_ZONE &&
	       context.stack_size <= area->mapping.end - context.stack_start &&
	       address < context.stack_start + context.stack_size;
}

/* A coroutine or a signal handler may run on a local array, with live frames below it. */
static bool may_be_on_inner_stack(const struct lost_search *search, const struct area *area,
				  uint64_t start)
{
	enum { OVERLAP = sizeof(struct signal_context) / 8 - 1 };
	uint64_t words[ADDRESSES_IN_CHUNK];
	for (uint64_t at = start & ~UINT64_C(7); at + 8 * OVERLAP < area->mapping.end;) {
		size_t count = smaller((area->mapping.end - at) / 8, COUNT_OF(words));
		if (!address_space_read(search->space, at, words, 8 * count))
			return true;
		for (size_t i = 0; i + OVERLAP < count; i++, at += 8) {
			if (tops_inner_stack(search, area, start, at, &words[i]))
				return true;
		}
	}
	return false;
}

/* Where the part of a stack that may hold live pointers begins. The program may have many stacks
 * in one mapping of its own. */
static uint64_t live_stack_start(const struct lost_search *search, const struct area *area)
{
	uint64_t start = area_holds(area, search->exit_stack) ? search->exit_stack : UINT64_MAX;
	for (size_t i = 0; i < search->threads->count; i++) {
		const struct stopped_thread *thread = &search->threads->each[i];
		if (area_holds(area, thread->stack_pointer) && !is_exiting(search, thread))
			start = smaller(start, thread->stack_pointer - RED_ZONE);
	}
	bool is_in_use = start != UINT64_MAX;
	if (!is_in_use)
		start = end_of_dead_frames(search, area);
	MAPPINGS_EACH_WITHIN(mapping, &search->process->mappings, area->mapping.start, start)
	return area->mapping.start;
	if (start <= area->mapping.start ||
	    (is_in_use && may_be_on_inner_stack(search, area, start)))
		return area->mapping.start;
	return start;
}

static void add_area(const struct lost_search *search, const struct area *area,
		     struct marker *marker)
{
	const char *name = area->file ? path_base(area->file) : "";
	bool in_libc = !search->process->has_other_allocator &&
		       (str_starts(name, "libc.so") || str_starts(name, "libc-2."));
	bool is_root = area->kind != TRACE_REGION_ALLOCATOR &&
		       (!area->is_tracers || area->kind == TRACE_REGION_STATIC);
	uint64_t at = area->kind == TRACE_REGION_STACK ? live_stack_start(search, area)
						       : area->mapping.start;
	uint64_t end = area->mapping.end;
	/* Who mapped a part counts for more than what the area looks like. */
	MAPPINGS_EACH_WITHIN(mapping, &search->process->mappings, at, end)
	{
		if (is_root)
			marker_add_range(marker, at, mapping->start, in_libc);
		if (mapping->totals != NO_NUMBER)
			marker_add_range(marker, larger(at, mapping->start),
					 smaller(end, mapping->end), false);
		at = mapping->end;
	}
	if (is_root)
		marker_add_range(marker, at, end, in_libc);
}

static void add_registers(const struct lost_search *search, struct marker *marker)
{
	marker_add_pointers(marker, &search->exit_stack, 1);
	for (size_t i = 0; i < search->threads->count; i++) {
		const struct stopped_thread *thread = &search->threads->each[i];
		if (!is_exiting(search, thread))
			marker_add_pointers(marker, thread->registers, THREAD_REGISTER_WORDS);
	}
}

/* The roots that an outline shows for certain. Most processes hold all their blocks from these. */
static void add_usual_roots(const struct lost_search *search, struct marker *marker)
{
	const struct address_space *space = search->space;
	for (const struct area *area = space->areas;
	     area < space->areas + space->count && marker->unmarked; area++) {
		if (area->kind == TRACE_REGION_STATIC || str_equal(area->mapping.path, "[stack]"))
			add_area(search, area, marker);
	}
}

static void add_all_roots(const struct lost_search *search, struct marker *marker)
{
	const struct address_space *space = search->space;
	for (const struct area *area = space->areas; area < space->areas + space->count; area++) {
		if (!area->is_device &&
		    (area->written_bytes || (area->mapping.shared && area->mapping.writable)))
			add_area(search, area, marker);
	}
}

static const struct area *stack_at(const struct lost_search *search, uint64_t address)
{
	const struct area *area = address_space_find(search->space, address);
	return area && area->kind == TRACE_REGION_STACK ? area : NULL;
}

/* Unwinding is slow, and so is left until some block seems to be lost. */
static void add_suspended_frames(const struct lost_search *search, struct marker *marker)
{
	const struct stopped_threads *threads = search->threads;
	const struct area *area =
		threads->count ? NULL : stack_at(search, search->exit_position.sp);
	if (area && !waits_on_own_stack(search->space, area, search->exit_position))
		marker_add_range(marker, area->mapping.start, area->mapping.end, false);
	for (size_t i = 0; i < threads->count && marker->unmarked; i++) {
		area = stack_at(search, threads->each[i].stack_pointer);
		if (area && !is_on_own_stack(search->space, area, &threads->each[i]))
			marker_add_range(marker, area->mapping.start, area->mapping.end, false);
	}
}

static void put_lost(const struct marker *marker, uint32_t process, const struct feed *feed)
{
	uint64_t addresses[ADDRESSES_IN_CHUNK];
	for (size_t i = 0; i < marker->count;) {
		uint32_t count = 0;
		for (; i < marker->count && count < ADDRESSES_IN_CHUNK; i++) {
			const struct marked_block *block = &marker->blocks[i];
			if (block->mark != MARK_REACHED)
				addresses[count++] =
					block->address |
					(block->mark == MARK_LOST_INDIRECTLY ? TRACE_LOST_INDIRECTLY
									     : 0);
		}
		if (count)
			feed_put(
				feed,
				(struct trace_chunk){ TRACE_CHUNK_UNREACHABLE, count * 8, process },
				addresses);
	}
	feed_put(feed, (struct trace_chunk){ TRACE_CHUNK_SEARCHED, 0, process }, NULL);
}

bool lost_find(const struct lost_search *search, const struct feed *feed)
{
	struct marker marker;
	marker_start(&marker, search->space, search->process);
	add_registers(search, &marker);
	add_usual_roots(search, &marker);
	if (marker_has_unreached(&marker)) {
		marker.failed |= !address_space_complete(search->space);
		add_all_roots(search, &marker);
	}
	if (marker_has_unreached(&marker))
		epoll_data_mark(&marker, search->space->tid);
	if (marker_has_unreached(&marker))
		add_suspended_frames(search, &marker);
	if (marker_has_unreached(&marker)) {
		marker_read_unaligned(&marker);
		add_all_roots(search, &marker);
	}
	marker_finish(&marker);
	bool found = !marker.failed;
	if (found)
		put_lost(&marker, (uint32_t)search->process->number, feed);
	marker_free(&marker);
	return found;
}
