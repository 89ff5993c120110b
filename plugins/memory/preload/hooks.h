/* The bodies that malloc and free share with C++'s new and delete, and with jemalloc's own calls.
 */
#ifndef PLUGINS_MEMORY_PRELOAD_HOOKS_H
#define PLUGINS_MEMORY_PRELOAD_HOOKS_H

#include "plugins/memory/preload/next.h"
#include "plugins/memory/preload/request.h"
#include "plugins/memory/preload/writer.h"

/* Evaluates `call`, which gives a block or NULL, and records it as an allocation of `size`. A call
 * that is not recorded is `untraced_call`. Only for use in a hook itself, whose caller is the site.
 */
#define TRACE_ALLOCATION(size, call, untraced_call) \
	__extension__({ \
		struct writer *writer_ = sampling_skips(size) ? NULL : writer_enter(CALLER); \
		void *block_; \
		if (LIKELY(writer_)) { \
			writer_set_state(WRITER_IN_ALLOCATOR); \
			block_ = (call); \
			writer_record_alloc(writer_, CALLER, block_, size); \
		} else { \
			block_ = (untraced_call); \
		} \
		block_; \
	})

/* The block may be freed once this has returned. */
HOT_INLINE void hooks_before_free(struct caller caller, const void *block)
{
	if (UNLIKELY(session_in_loader(caller.return_address)))
		writer_note_loader_free(block);
	if (sampling_rules_out(block) || !sampling_follows(block))
		return;
	if (LIKELY(session.watches_sizes))
		request_before_release(((const size_t *)block)[-1]);
	struct writer *writer = writer_enter(caller);
	if (LIKELY(writer))
		writer_record_free(writer, block);
}

HOT_INLINE void hooks_free(struct caller caller, void *block)
{
	if (!block || UNLIKELY(arena_owns(block)))
		return;
	hooks_before_free(caller, block);
	next.free(block);
}

/* Records a block that another function made without calling malloc. */
HOT_INLINE void hooks_adopt(struct caller caller, const void *block, size_t size)
{
	struct writer *writer = sampling_skips(size) ? NULL : writer_enter(caller);
	if (writer)
		writer_record_alloc(writer, caller, block, size);
}

/* Calls `resize`, which gives NULL if it fails or frees the block, and records a free and an
 * allocation. The old block may be reused before the call returns, so it is freed at an earlier
 * time. */
HOT_INLINE void *hooks_resize(struct caller caller, void *old, size_t size, int flags,
			      void *(*resize)(void *old, size_t size, int flags))
{
	bool skips_new = sampling_skips(size);
	struct writer *writer = skips_new && sampling_rules_out(old) ? NULL : writer_enter(caller);
	if (!writer)
		return resize(old, size, flags);
	writer_set_state(WRITER_RECORDING);
	bool follows_old = sampling_follows(old);
	uint32_t stack = stack_cache_identify(writer, writer->stacks, caller);
	uint64_t time = ring_begin(&writer->ring);
	writer_set_state(WRITER_IN_ALLOCATOR);
	void *block = resize(old, size, flags);
	writer_set_state(WRITER_RECORDING);
	if (follows_old && (block || !size))
		writer_put(writer, time, TRACE_FREE, old, 0, 0);
	else if (follows_old && sampling_filter)
		sampling_remember(old);
	if (block && !skips_new && sampling_takes(block, size))
		writer_put(writer, block == old ? time : ring_time(&writer->ring), TRACE_ALLOC,
			   block, size, stack);
	writer_end(writer);
	return block;
}

#endif
