/* What /proc says of a process's pages, and how to make it start counting afresh. */
#ifndef PLUGINS_WSS_SAMPLER_PROCESS_H
#define PLUGINS_WSS_SAMPLER_PROCESS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* In bytes. The first three are the pages referenced since the last clear. */
struct usage {
	int64_t anonymous, file, code;
	int64_t resident, transparent_huge, hugetlb;
};

static inline int64_t usage_referenced(const struct usage *usage)
{
	return usage->anonymous + usage->file + usage->code;
}

struct process {
	int pid, parent;
	int task; /* a thread that still has the memory, which the first may not */
	int64_t resident, mapped;
};

/* Takes the id of any of its threads. False if it has no memory any more. */
bool process_find(int task, struct process *process);
/* True between a vfork and its exec, when its pages are counted as its parent's. */
bool process_borrows_memory(const struct process *process);
/* On failure errno is set. */
bool process_clear(const struct process *process);
bool process_read(const struct process *process, struct usage *usage);

/* Every descendant of this process. Free the array. */
int *process_list_descendants(size_t *count);
bool process_can_list_children(void);
/* Whether this kernel write-protects every page in the flush that process_clear does. */
bool process_flush_write_protects(void);

#endif
