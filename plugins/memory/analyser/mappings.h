/* What a process has mapped through mmap, mremap and brk. None of it is in malloc's totals. */
#ifndef PLUGINS_MEMORY_ANALYSER_MAPPINGS_H
#define PLUGINS_MEMORY_ANALYSER_MAPPINGS_H

#include "lib/trace/store.h"

struct process;

struct mapping {
	uint64_t start, end;
	uint32_t totals; /* of the findings' mappings; NO_NUMBER for one of the allocator's */
	bool inherited;
};

/* In order of address, and none overlaps another. */
struct mappings {
	VECTOR(struct mapping) each;
};

/* `stack` is NO_NUMBER for the allocator. The mapping replaces whatever was there. */
bool mappings_map(struct process *process, uint64_t start, uint64_t size, uint32_t stack);
bool mappings_unmap(struct mappings *mappings, uint64_t start, uint64_t size);
bool mappings_inherit(struct mappings *child, const struct mappings *parent);
/* Adds what the process made and never unmapped to the findings. */
void mappings_add_live(const struct process *process);
/* The place of the first that ends after that address. */
size_t mappings_find(const struct mappings *mappings, uint64_t address);

#define MAPPINGS_EACH_WITHIN(mapping, mappings, from, to) \
	for (const struct mapping *mapping = \
		     (mappings)->each.count \
			     ? &(mappings)->each.items[mappings_find(mappings, from)] \
			     : NULL; \
	     (mapping) && (mapping) < (mappings)->each.items + (mappings)->each.count && \
	     (mapping)->start < (to); \
	     (mapping)++)

#endif
