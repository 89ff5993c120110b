/* The bodies that malloc and free share with C++'s new and delete. */
#ifndef PLUGINS_MEMORY_PRELOAD_HOOKS_H
#define PLUGINS_MEMORY_PRELOAD_HOOKS_H

#include "plugins/memory/preload/next.h"
#include "plugins/memory/preload/writer.h"

/* Evaluates `call`, which gives a block or NULL, and records it as an allocation of `size`. Only
 * for use in an exported function itself, whose caller is the site. */
#define TRACE_ALLOCATION(size, call, untraced_call) \
	__extension__({ \
		struct writer *writer_ = writer_enter(CALLER); \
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

HOT_INLINE void hooks_free(struct caller caller, void *block)
{
	if (!block || UNLIKELY(arena_owns(block)))
		return;
	if (UNLIKELY(session_in_loader(caller.return_address)))
		writer_note_loader_free(block);
	struct writer *writer = writer_enter(caller);
	if (LIKELY(writer))
		writer_record_free(writer, block);
	next.free(block);
}

/* Records a block that another function made without calling malloc. */
HOT_INLINE void hooks_adopt(struct caller caller, const void *block, size_t size)
{
	struct writer *writer = writer_enter(caller);
	if (writer)
		writer_record_alloc(writer, caller, block, size);
}

#endif
