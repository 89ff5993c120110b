/* The sizes of a process, as /proc/PID/status gives them, and whose memory they describe. */
#ifndef LIB_PROC_STATUS_H
#define LIB_PROC_STATUS_H

#include <stdbool.h>
#include <stdint.h>

#include "lib/base/text.h"

struct process_status {
	int pid, parent;
	int task; /* a thread that still has the memory, which the first may not */
	int64_t resident, peak_resident, peak_mapped; /* in bytes */
};

/* Takes the id of any of its threads. False if it has no memory any more. */
bool process_find(int task, struct process_status *process);
/* True between a vfork and its exec, when its pages are its parent's. Once false it stays so, and
 * callers should remember that, since it can take many readings to tell. */
bool process_borrows_memory(const struct process_status *process);

/* The number after `label` in the text of a file of /proc, or 0. */
int64_t proc_field(const struct text *content, const char *label);

#endif
