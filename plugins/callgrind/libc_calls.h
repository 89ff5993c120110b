/* The functions of libc that the lane looks out for. */
#ifndef PLUGINS_CALLGRIND_LIBC_CALLS_H
#define PLUGINS_CALLGRIND_LIBC_CALLS_H

#include "plugins/callgrind/reader.h"

/* Those before which a live run has callgrind dump. Each list ends at NULL. */
extern const char *const callgrind_fork_functions[], *const callgrind_exec_functions[];

/* Ignores a version and callers after the name. */
bool callgrind_is_one_of(const char *context, const char *const *names);
/* The file's count of calls that make a program vary, if this is one; else NULL. */
uint64_t *callgrind_find_counter(struct callgrind_file *file,
				 const struct callgrind_context *caller, const char *callee);

#endif
