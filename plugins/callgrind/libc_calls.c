#include "plugins/callgrind/libc_calls.h"

#include "lib/base/file.h"

const char *const callgrind_fork_functions[] = { "fork",	   "_Fork",
						 "vfork",	   "posix_spawn",
						 "posix_spawn@*",  "posix_spawnp",
						 "posix_spawnp@*", NULL };
const char *const callgrind_exec_functions[] = { "execve", "execveat", "fexecve", NULL };

bool callgrind_is_one_of(const char *context, const char *const *names)
{
	size_t length = strcspn(context, "@'");
	while (*names && (strlen(*names) != length || strncmp(*names, context, length) != 0))
		names++;
	return *names != NULL;
}

/* libc's own calls, such as malloc's for a key, do not steer the program. */
uint64_t *callgrind_find_counter(struct callgrind_file *file,
				 const struct callgrind_context *caller, const char *callee)
{
	static const char *const random[] = { "getrandom",	"getentropy",	      "arc4random",
					      "arc4random_buf", "arc4random_uniform", NULL };
	static const char *const clocks[] = { "clock_gettime", "gettimeofday", "clock", NULL };
	static const char *const seeds[] = { "time", "time_syscall", "getpid", NULL };
	static const char *const seeders[] = { "srand", "srandom", "srand48", "initstate", NULL };
	static const char *const in_malloc[] = { "tcache_key_initialize", "ptmalloc_init",
						 "ptmalloc_init.part.0", "__ptmalloc_init", NULL };
	uint64_t *counter = callgrind_is_one_of(callee, random)	   ? &file->random_calls
			    : callgrind_is_one_of(callee, clocks)  ? &file->clock_calls
			    : callgrind_is_one_of(callee, seeds)   ? &file->time_or_pid_calls
			    : callgrind_is_one_of(callee, seeders) ? &file->seeding_calls
								   : NULL;
	return !counter || !caller || callgrind_is_one_of(caller->name, in_malloc) ||
			       (caller->object && str_starts(path_base(caller->object), "libc.so"))
		       ? NULL
		       : counter;
}
