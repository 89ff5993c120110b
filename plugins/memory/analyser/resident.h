/* Explains a snapshot of the resident set by the blocks and mappings that were live at its time.
 *
 * Each resident byte gets one kind, so the parts add up. The bytes of a page that lie in a live
 * block are that block's. The rest of such a page, and the allocator's other pages, are charged to
 * the blocks that keep them from being returned. Any other page goes to the stack that mapped it,
 * or else to the kind of its region. */
#ifndef PLUGINS_MEMORY_ANALYSER_RESIDENT_H
#define PLUGINS_MEMORY_ANALYSER_RESIDENT_H

#include "plugins/memory/analyser/findings.h"
#include "plugins/memory/trace_format.h"

struct analyser;
struct process;

struct region {
	struct trace_region shape;
	uint32_t file; /* text, or NO_NUMBER */
	uint64_t *present; /* a bit for each page */
	struct page_use *pages; /* while it is being explained */
};

/* It must lie above the process's other regions. */
bool resident_add_region(struct process *process, const struct trace_region *shape,
			 const void *present, const char *file);
/* Explains the regions of every process as one snapshot, and forgets them. */
bool resident_explain(struct analyser *analyser, uint64_t time_ns);
void resident_forget_regions(struct process *process);

static inline uint64_t region_end(const struct trace_region *shape)
{
	return shape->start + ((uint64_t)shape->pages << shape->page_shift);
}

static inline size_t region_bitmap_bytes(const struct trace_region *shape)
{
	return ((size_t)shape->pages + 63) / 64 * 8;
}

#endif
