/* Is the trace of a process whole? Judged from its sequence numbers, its start and its stop. */
#ifndef LIB_TRACE_INTEGRITY_H
#define LIB_TRACE_INTEGRITY_H

#include "lib/trace/store.h"

enum event_kind {
	EVENT_OTHER,
	EVENT_START,
	EVENT_STOP,
	EVENT_ALLOC,
	EVENT_FREE,
	EVENT_ZONE_BEGIN,
	EVENT_ZONE_END,
	EVENT_COUNTER,
	EVENT_FRAME
};

/* Worst first. */
enum integrity_status {
	INTEGRITY_NO_EVENTS,
	INTEGRITY_NON_MONOTONIC,
	INTEGRITY_GAPS,
	INTEGRITY_UNSEQUENCED,
	INTEGRITY_MULTIPLE_SESSIONS,
	INTEGRITY_MISSING_START,
	INTEGRITY_MISSING_STOP,
	INTEGRITY_NOT_BOUNDED,
	INTEGRITY_COMPLETE
};

/* Of one process, or of all that were added to it. Both structs start zeroed. */
struct integrity {
	enum integrity_status status;
	uint64_t events, gaps, missing_events, regressions, unsequenced_events;
	uint64_t unfinished; /* processes that start and never stop */
};

struct sequence {
	struct integrity counts;
	uint64_t last_number, starts, stops;
	bool start_is_first, stop_is_last;
};

void sequence_note(struct sequence *sequence, enum event_kind kind, uint64_t number);
void integrity_add(struct integrity *all, const struct sequence *process);
const char *integrity_name(enum integrity_status status);
const char *integrity_message(enum integrity_status status);

#endif
