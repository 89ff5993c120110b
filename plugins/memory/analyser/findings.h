/* All that an analysis leaves, apart from the spilled lifetimes. It holds no pointer but those of
 * its vectors, so the supervisor can hand it to the lane as a file. A `text` field numbers a string
 * in `texts`. */
#ifndef PLUGINS_MEMORY_ANALYSER_FINDINGS_H
#define PLUGINS_MEMORY_ANALYSER_FINDINGS_H

#include "lib/base/error.h"
#include "lib/trace/integrity.h"
#include "plugins/memory/analyser/curve.h"
#include "plugins/memory/analyser/lifetimes.h"
#include "plugins/memory/analyser/ranking.h"

/* Blocks of marked heaps often lie inside malloc's, so the two are never added up. */
enum heap_class { CLASS_MALLOC, CLASS_MARKED, CLASS_COUNT };

enum anomaly {
	UNMATCHED_FREES,
	DUPLICATE_ALLOCATIONS,
	TIMESTAMP_REGRESSIONS,
	UNTRACKED_ALLOCATIONS,
	SIZE_MISMATCHES,
	ANOMALY_COUNT
};

/* Of a pool, or of a class of heaps. */
struct figures {
	uint64_t last_event_ns, max_alloc_bytes, completed_lifetimes, freed_bytes;
	uint64_t allocations, allocated_bytes, frees, temporary_allocations;
	uint64_t live_blocks, live_bytes, high_water_bytes, high_water_ns;
	uint64_t anomalies[ANOMALY_COUNT];
	struct lifetimes lifetimes;
};

struct pool {
	struct figures figures;
	uint32_t name; /* text; NO_NUMBER for a call site that has not been named yet */
	uint32_t frame; /* the call site, or NO_NUMBER */
	enum heap_class class;
};

/* The live bytes of one class of heaps, in all processes together. */
struct level {
	uint64_t live_bytes, peak_bytes;
	uint64_t peaks; /* how often the peak has risen */
};

/* A part of a level. A new peak visits no part: each saves its live bytes when it first changes
 * after one. */
struct peak_share {
	uint64_t live_bytes, saved_bytes, saved_at_peak;
};

/* One stack that allocates for one pool. */
struct stack_totals {
	uint64_t allocations, allocated_bytes, peak_bytes, live_bytes, temporary_allocations;
	uint64_t lost_blocks, lost_bytes,
		indirectly_lost_bytes; /* the last is part of the others */
	double estimated_allocations; /* in a sampled trace */
	uint64_t peak_number; /* of the peak that `peak_bytes` is from */
	struct peak_share inherited; /* blocks that only forked children still hold */
	uint32_t pool;
	uint32_t stack; /* NO_NUMBER in a trace without stacks */
};

/* A stack is a frame, and the stack that called it. These two have no frame. */
enum { STACK_ROOT, STACK_CUT_ROOT, STACK_FIRST };

struct stack {
	uint32_t caller, frame;
};

struct frame {
	uint64_t offset;
	uint32_t module; /* NO_NUMBER for code in no file */
	uint32_t first_name, name_count; /* innermost first; none until it is named */
};

struct frame_name {
	uint32_t function, file; /* texts; the file is empty if unknown */
	uint32_t line;
};

struct module {
	uint32_t path, build_id; /* texts; the build id is empty if unknown */
};

/* The live bytes of one class of heaps in one process. */
struct curve {
	uint64_t process, high_water_bytes;
	uint32_t pid; /* or 0 */
	uint32_t program; /* text, or NO_NUMBER */
	enum heap_class class;
	uint32_t first_interval, interval_count;
};

/* One stack that maps memory. */
struct mapping_totals {
	uint64_t mappings, mapped_bytes, live_bytes;
	uint32_t stack;
};

enum resident_kind {
	RESIDENT_HEAP,
	RESIDENT_ALLOCATOR,
	RESIDENT_MAPPED,
	RESIDENT_FILE,
	RESIDENT_STACK,
	RESIDENT_STATIC,
	RESIDENT_CODE,
	RESIDENT_UNEXPLAINED,
	RESIDENT_KINDS
};

/* Why the allocator has bytes that are in no block. */
enum allocator_use { USE_NONE, USE_PADDING, USE_PINNED, USE_IDLE };

struct resident_part {
	uint64_t bytes;
	enum resident_kind kind;
	enum allocator_use use;
	uint32_t stack, file; /* each may be NO_NUMBER; the file is a text */
};

struct resident_point {
	uint64_t time_ns, total_bytes, bytes[RESIDENT_KINDS];
};

/* What the sites held at one time: those of its entries, which may name a site more than once. */
struct checkpoint {
	uint64_t time_ns;
	uint32_t first_entry, entry_count;
};

struct checkpoint_entry {
	uint64_t live_bytes;
	uint32_t site;
};

struct note {
	uint32_t kind, message; /* texts */
	bool invalidates;
};

struct tracer_figure {
	uint64_t count;
	uint32_t name; /* text */
};

/* Class n holds the sizes of n bits. */
enum { SIZE_CLASS_COUNT = 65 };

struct size_class {
	uint64_t allocations, bytes;
};

struct findings {
	struct figures totals[CLASS_COUNT];
	struct level levels[CLASS_COUNT];
	struct size_class sizes[CLASS_COUNT][SIZE_CLASS_COUNT];
	struct integrity integrity;
	uint64_t start_ns, end_ns, processes;
	uint64_t processes_left_running;
	/* Of those that exited, by whether it is known which blocks they lost. A shell that was not
	 * searched is in neither. */
	uint64_t processes_searched, processes_not_searched;
	uint64_t origin_ns; /* time 0 on CLOCK_MONOTONIC, or 0 if that is unknown */
	uint64_t sample_bytes; /* if not 0, malloc's bytes are estimates */
	double allocations_variance;
	struct resident_point resident_peak; /* the highest snapshot */
	uint64_t resident_high_water_bytes; /* by the kernel, of the largest process */
	uint32_t flight_report; /* text, or NO_NUMBER */
	bool is_binary, has_mappings;
	/* Threads, or processes that ran side by side, may make these differ from run to run. */
	bool counts_may_vary, peak_may_vary;
	bool overlap_unknown; /* the trace does not tell what its processes held at the same time */

	struct texts texts;
	VECTOR(struct pool) pools;
	VECTOR(struct stack_totals) sites;
	VECTOR(struct occurrence) longest, largest; /* in no order, and more than will be shown */
	VECTOR(struct stack) stacks;
	VECTOR(struct frame) frames;
	VECTOR(struct frame_name) frame_names;
	VECTOR(struct module) modules;
	VECTOR(struct curve) curves;
	VECTOR(struct interval) intervals;
	VECTOR(struct mapping_totals) mappings;
	VECTOR(struct resident_part) resident_parts; /* of `resident_peak` */
	VECTOR(struct resident_point) resident_points;
	VECTOR(struct checkpoint) checkpoints;
	VECTOR(struct checkpoint_entry) checkpoint_entries;
	VECTOR(struct note) notes;
	VECTOR(struct tracer_figure) tracer_figures;
};

static inline const char *findings_text(const struct findings *findings, uint32_t text)
{
	return texts_get(&findings->texts, text);
}

/* From then to the end of the trace. */
static inline uint64_t findings_age_ns(const struct findings *findings, uint64_t time_ns)
{
	return larger(findings->end_ns, time_ns) - time_ns;
}

static inline const char *findings_flight_report(const struct findings *findings)
{
	return findings->flight_report == NO_NUMBER
		       ? NULL
		       : findings_text(findings, findings->flight_report);
}

bool findings_set_flight_report(struct findings *findings, const char *report);
bool findings_add_note(struct findings *findings, const char *kind, const char *message,
		       bool invalidates);
/* The names of one frame must be added one after the other. `file` may be empty. */
bool findings_name_frame(struct findings *findings, uint32_t frame, const char *function,
			 const char *file, uint32_t line);

/* The file is for the same build on the same machine, and lasts only until it has been read. */
bool findings_save(struct findings *findings, const char *path, struct error *error);
bool findings_load(struct findings *findings, const char *path, struct error *error);
void findings_free(struct findings *findings); /* accepts a zeroed one */
#define AUTO_FINDINGS CLEANUP(findings_free)

#endif
