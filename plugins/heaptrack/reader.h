/* heaptrack's data file (versions 2 and 3), replayed into exact figures for each stack. Strings,
 * addresses and traces are numbered from 1, and 0 is none; every number has been checked. */
#ifndef PLUGINS_HEAPTRACK_READER_H
#define PLUGINS_HEAPTRACK_READER_H

#include "lib/base/error.h"
#include "lib/base/list.h"
#include "lib/heap/evidence.h"

#define HEAPTRACK_SIZE_LIMIT (UINT64_C(32) << 30) /* unpacked */
enum {
	HEAPTRACK_LINE_LIMIT = 4 << 20,
	HEAPTRACK_DEPTH_LIMIT = 1024,
	/* A small packed file must not fill the memory. */
	HEAPTRACK_ENTRY_LIMIT = 50000000, /* strings, addresses, frames, traces and allocations */
	HEAPTRACK_STRINGS_LIMIT = 512 << 20
};

struct heaptrack_frame {
	uint32_t function, file, line;
};

struct heaptrack_address {
	uint64_t address;
	uint32_t module;
	size_t first_frame,
		frame_count; /* innermost inlined function first; none if it has no name */
};

struct heaptrack_trace {
	uint32_t address, caller, depth;
	int64_t figures[HEAP_COLUMN_COUNT];
	uint64_t peaks_seen; /* how many peaks figures[HEAP_PEAK] is up to date with */
};

struct heaptrack_file {
	char *version;
	char *program; /* the first word of the command; NULL if not given */
	int64_t totals[HEAP_COLUMN_COUNT];
	bool attached; /* to a process that was already running */
	bool has_last_events, has_trailer; /* the program's exit, and the file's own end */

	struct strlist strings;
	struct heaptrack_frame *frames;
	struct heaptrack_address *addresses;
	struct heaptrack_trace *traces; /* entry 0 is for allocations without a stack */
	size_t frame_count, address_count, trace_count;
};

/* `file` starts zeroed, and is to be freed whatever the result. `limit` is its size, unpacked. */
bool heaptrack_file_read(struct heaptrack_file *file, const char *path, uint64_t limit,
			 struct error *error);
void heaptrack_file_free(struct heaptrack_file *file);
const char *heaptrack_string(const struct heaptrack_file *file, uint32_t number); /* NULL for 0 */

#endif
