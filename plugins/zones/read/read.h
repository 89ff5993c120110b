/* Reads the zones of a file: the JSON Lines trace that a workload writes, or Chrome's Trace Event
 * JSON. Either may be packed with gzip or zstd. */
#ifndef PLUGINS_ZONES_READ_READ_H
#define PLUGINS_ZONES_READ_READ_H

#include "lib/trace/input.h"
#include "lib/trace/integrity.h"
#include "plugins/zones/analysis/analysis.h"

enum { THREAD_LIMIT = 100000, STAND_IN_IDS = 2000000000 };

/* What the file tells of its own wholeness. It starts zeroed. */
struct trace_state {
	bool is_json_lines;
	struct integrity integrity;
	char *flight_report; /* or NULL */
	char *cut; /* NULL, or the message for a capture_truncated caveat */
};

/* The findings must be freed even if it fails. */
bool trace_read(const char *path, struct findings *findings, struct trace_state *state,
		struct error *error);
void trace_state_free(struct trace_state *state);

bool json_lines_read(struct input *input, struct analysis *analysis, struct trace_state *state,
		     struct error *error);
bool chrome_read(struct input *input, struct analysis *analysis, struct trace_state *state,
		 struct error *error);

/* A pid or a tid for the timeline, which has 31 bits for one and keeps 0 for "all". */
static inline uint32_t shown_id(uint64_t id, size_t ordinal)
{
	return id && id < STAND_IN_IDS ? (uint32_t)id : STAND_IN_IDS + (uint32_t)ordinal;
}

#endif
