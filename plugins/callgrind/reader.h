/* Callgrind's format, reduced to a cost for each function and line. Cachegrind writes a subset of
 * it, and profilers such as xdebug write it with events of their own. */
#ifndef PLUGINS_CALLGRIND_READER_H
#define PLUGINS_CALLGRIND_READER_H

#include <stdint.h>
#include <uthash.h>

#include "lib/base/error.h"

#define CALLGRIND_SIZE_LIMIT (UINT64_C(4) << 30)
enum {
	CALLGRIND_LINE_LIMIT = 4 << 20,
	CALLGRIND_COLUMN_LIMIT = 64,
	CALLGRIND_DEPTH_LIMIT = 1024,
	CALLGRIND_PLACE_LIMIT = 10000000,
	CALLGRIND_NAMES_LIMIT = 512 << 20 /* bytes in all contexts' names, once they are expanded */
};

/* The first event is the one that functions are ranked by: Ir, if the file has it. */
enum { CALLGRIND_MAIN_EVENT, CALLGRIND_EVENT_COUNT = 13 };

struct callgrind_event {
	char metric[64]; /* empty if the file lacks this event */
	const char *unit;
	int64_t scale; /* the file's costs have been multiplied by it */
};

/* Where callgrind wrote out its counts and began again from 0, as a number of basic blocks. */
struct callgrind_dumps {
	uint64_t start; /* of the first part */
	uint64_t *forks; /* the ends of the parts that a fork followed */
	size_t fork_count;
	bool ends_at_exec;
};

/* A function, at one level of recursion or under one chain of callers: "name'2'caller'caller". */
struct callgrind_context {
	const char *name, *file, *object; /* the last two are NULL if unknown */
	int64_t self[CALLGRIND_EVENT_COUNT];
	int64_t in_calls; /* the main event in the calls that it made */
	UT_hash_handle hh;
	char key[];
};

/* A context's own cost on one line of its file. */
struct callgrind_line {
	struct callgrind_place {
		const struct callgrind_context *context;
		size_t number; /* 0 if unknown, or if the code was inlined from another file */
	} place;
	int64_t self[CALLGRIND_EVENT_COUNT];
	UT_hash_handle hh;
};

struct callgrind_file {
	struct callgrind_event events[CALLGRIND_EVENT_COUNT];
	bool counts_instructions;
	bool has_calls;
	bool lacks_start, lacks_end; /* of the run, which other files hold */
	struct callgrind_dumps dumps;
	/* Those made from outside libc. */
	uint64_t random_calls, clock_calls, time_or_pid_calls, seeding_calls;
	uint64_t first_thread, last_thread; /* by number; 0 unless the threads are kept apart */
	char *version, *command; /* NULL if not given */
	int64_t totals[CALLGRIND_EVENT_COUNT]; /* as the file states them, over all of its parts */
	int64_t attributed; /* the main event in all contexts */
	struct callgrind_context *contexts; /* in order of appearance, through hh.next */
	struct callgrind_line *lines; /* likewise */
};

/* `file` starts zeroed, and is to be freed whatever the result. */
bool callgrind_file_read(struct callgrind_file *file, const char *path, struct error *error);
void callgrind_file_free(struct callgrind_file *file);

#endif
