/* The hook behind PROFRUN_ALLOC, PROFRUN_FREE and PROFRUN_RESET. */
#include <profrun/mark.h>

#include "plugins/memory/preload/writer.h"

profrun_mark_hook profrun_mark_v1;

INJECT_EXPORT void profrun_mark_v1(unsigned kind, const char *name, const void *heap,
				   const void *block, size_t size)
{
	static const enum trace_long_kind records[] = { [PROFRUN_MARK_ALLOC] = TRACE_WIDE_ALLOC,
							[PROFRUN_MARK_FREE] = TRACE_WIDE_FREE,
							[PROFRUN_MARK_RESET] = TRACE_RESET };
	if (kind < PROFRUN_MARK_ALLOC || kind > PROFRUN_MARK_RESET ||
	    (!block && kind != PROFRUN_MARK_RESET))
		return;
	struct writer *writer = writer_enter(CALLER);
	if (!writer)
		return;
	writer_set_state(WRITER_RECORDING);
	/* Heap 0 is malloc's. */
	struct trace_wide event = { heap ? (uintptr_t)heap : UINT64_MAX, (uintptr_t)block, size };
	uint32_t stack = 0;
	if (kind == PROFRUN_MARK_ALLOC) {
		stack = stack_cache_identify(writer, writer->stacks, CALLER);
		event.name = stack_cache_name(writer, name);
	}
	writer_put_wide(writer, ring_begin(&writer->ring), records[kind], stack, &event);
	writer_end(writer);
}
