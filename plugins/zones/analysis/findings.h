/* What an analysis found, in nanoseconds. It holds no pointers, so that the supervisor can leave it
 * in a file for the lane. A text is a place in `texts`, and 0 is the empty one. */
#ifndef PLUGINS_ZONES_ANALYSIS_FINDINGS_H
#define PLUGINS_ZONES_ANALYSIS_FINDINGS_H

#include <stdint.h>

#include "lib/base/error.h"
#include "lib/timeline/events.h"

/* Why a mark is in no figure. */
enum fault {
	FAULT_UNENDED,
	FAULT_UNBEGUN,
	FAULT_BACKWARDS,
	FAULT_TOO_DEEP,
	FAULT_LOST, /* events are missing from inside it */
	FAULT_MISSED, /* the recorder could not write it */
	FAULT_OMITTED, /* the tool that wrote the file left it out */
	FAULT_COUNT
};

struct durations {
	uint64_t count, total_ns, self_ns, p50_ns, p90_ns, p99_ns, max_ns;
};

struct counter_values {
	uint64_t count, last_time;
	double least, greatest, last;
};

/* One name may be that of a zone, a frame and a counter. The first is NAME_OTHER. */
struct found_name {
	uint32_t text;
	struct durations zone, frame;
	struct counter_values counter;
	uint64_t faults[FAULT_COUNT];
	uint64_t overlaps; /* instances that began inside another zone and ended after it */
};

struct track {
	uint32_t pid, tid, process, thread, name;
	bool is_counter;
};

/* A zone under the path `outer`, which comes before it, or else a thread's outermost level. */
struct found_path {
	uint32_t outer; /* NO_NUMBER for a thread */
	uint32_t text; /* the zone's, or the thread's */
	uint32_t process; /* a thread's */
	bool is_aside; /* a thread's further row, whose spans overlap those of its own */
	uint64_t count, self_ns;
};

struct instance {
	uint32_t text;
	struct track thread;
	uint64_t begin, duration;
};

#define FINDINGS_LIST(type) \
	struct { \
		__typeof__(type) *items; \
		size_t count; \
	}

struct findings {
	FINDINGS_LIST(char) texts;
	FINDINGS_LIST(struct found_name) names;
	FINDINGS_LIST(struct found_path) paths;
	FINDINGS_LIST(struct instance) slowest;
	FINDINGS_LIST(struct track) tracks;
	struct timeline_event_list events[TIMELINE_KIND_COUNT]; /* their names are texts */
	struct findings_facts {
		uint64_t left_out, whole_from_ns; /* of the timeline */
		uint64_t marks_outside; /* of a server's load */
		uint32_t first_refused_name; /* a text */
		uint32_t unseen_programs, first_unseen_program; /* a count and a text */
		bool has_folded_paths, is_damaged, was_left_running;
		bool omits_short_zones;
	} facts;
};

bool findings_save(struct findings *findings, const char *path, struct error *error);
bool findings_load(struct findings *findings, const char *path, struct error *error);
void findings_free(struct findings *findings);
#define AUTO_FINDINGS CLEANUP(findings_free)

static inline const char *findings_text(const struct findings *findings, uint32_t text)
{
	return findings->texts.items + text;
}

#endif
