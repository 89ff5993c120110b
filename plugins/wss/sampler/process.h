/* What /proc says of a process's pages, and how to make it start counting afresh. */
#ifndef PLUGINS_WSS_SAMPLER_PROCESS_H
#define PLUGINS_WSS_SAMPLER_PROCESS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "lib/proc/status.h"

enum memory_kind { MEMORY_ANONYMOUS, MEMORY_FILE, MEMORY_CODE, MEMORY_KINDS };

/* The sizes are in bytes, as smaps has them. `referenced` is since the last clear. */
struct mapping_usage {
	int pid;
	enum memory_kind kind;
	bool has_ended; /* its process, before the window did */
	uint64_t device, inode; /* 0 for private anonymous memory */
	uint64_t address, end_address;
	uint64_t start, end; /* in the file; without one, the addresses, which a fork keeps */
	int64_t referenced, resident, proportional, shared, anonymous;
	int64_t transparent_huge, hugetlb, unwritten;
};

/* Starts zeroed. */
struct usage {
	struct mapping_usage *mappings; /* those that have resident pages */
	size_t count;
	int64_t referenced, resident, transparent_huge, hugetlb;
	int64_t unwritten; /* only if it was asked for */
};

bool process_has_library(const struct process_status *process, const char *name);
/* For a thread that is stopped in brk. True also if that cannot be told. */
bool process_is_lowering_break(int task);
/* On failure errno is set. */
bool process_clear(const struct process_status *process);
/* Memory that was read but never written is the kernel's one page of zeros, which smaps leaves out
 * and whose accessed bit is never cleared. Finding it takes a second pass. */
bool process_read_usage(const struct process_status *process, bool find_unwritten,
			struct usage *usage);

/* Whether this kernel write-protects every page in the flush that process_clear does. */
bool process_flush_write_protects(void);

#endif
