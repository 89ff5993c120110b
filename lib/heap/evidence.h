/* What every heap lane asks of its figures: can they be the whole truth? */
#ifndef LIB_HEAP_EVIDENCE_H
#define LIB_HEAP_EVIDENCE_H

#include <profrun/lane.h>
#include <stdbool.h>

/* NaN where the lane did not measure it. */
struct heap_evidence {
	double allocated_bytes, peak_bytes;
	/* The most that the tool adds to a small program's resident set. */
	double tool_rss_bytes;
	/* The measured program, if it is not the one that the job started. */
	const char *program;
};

#define HEAP_GO_REMEDY \
	"for its size, see the timed runs' max_rss_bytes, and for its allocations, use Go's own " \
	"runtime/pprof"

bool heap_is_go_program(const char *path);
/* False, with a caveat, if the program's heap is not malloc's. No remedy for a failure of the lane
 * would then help, so ask this before giving one. `program` is as above. */
bool heap_check_language(profrun_job *job, const char *program);
/* Checks that too, and checks against static linking, the workload's own count and its resident
 * set, and records the caveats. Call it last: with PROFRUN_EVIDENCE_INVALID, its caveat is the
 * reason. */
enum profrun_state heap_check_evidence(profrun_job *job, const struct heap_evidence *seen);

/* allocations, allocated_bytes, peak_bytes and leaked_bytes: the metrics, and the profile's
 * columns, that heap lanes have in common. */
enum { HEAP_ALLOCATIONS, HEAP_ALLOCATED, HEAP_PEAK, HEAP_LEAKED, HEAP_COLUMN_COUNT };
extern const struct profrun_column heap_columns[HEAP_COLUMN_COUNT + 1];

#endif
