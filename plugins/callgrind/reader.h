/* Callgrind's format, and cachegrind's subset of it, reduced to a cost for each function. */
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
	CALLGRIND_NAMES_LIMIT = 512 << 20 /* bytes in all contexts' names, once they are expanded */
};

/* The events that have a metric. The first is Ir, and every file must have it. */
enum { CALLGRIND_INSTRUCTIONS, CALLGRIND_EVENT_COUNT = 13 };
extern const struct callgrind_event {
	const char *name, *metric;
} callgrind_events[CALLGRIND_EVENT_COUNT];

/* A function, at one level of recursion or under one chain of callers: "name'2'caller'caller". */
struct callgrind_context {
	const char *name, *file, *object; /* the last two are NULL if unknown */
	int64_t self[CALLGRIND_EVENT_COUNT];
	int64_t in_calls; /* instructions in the calls that it made */
	UT_hash_handle hh;
	char key[];
};

struct callgrind_file {
	bool has_event[CALLGRIND_EVENT_COUNT];
	bool has_calls;
	bool lacks_start, lacks_end; /* of the run, which other files hold */
	uint64_t first_thread, last_thread; /* by number; 0 unless the threads are kept apart */
	char *version, *command; /* NULL if not given */
	int64_t totals[CALLGRIND_EVENT_COUNT]; /* as the file states them, over all of its parts */
	int64_t attributed; /* the instructions of all contexts */
	struct callgrind_context *contexts; /* in order of appearance, through hh.next */
};

/* `file` starts zeroed, and is to be freed whatever the result. */
bool callgrind_file_read(struct callgrind_file *file, const char *path, struct error *error);
void callgrind_file_free(struct callgrind_file *file);

#endif
