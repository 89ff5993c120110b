#include "lib/trace/integrity.h"

static const struct {
	const char *name, *message;
} statuses[] = {
	[INTEGRITY_NO_EVENTS] = { "no_events",
				  "the trace holds no event; check that the program ran with "
				  "tracing on and flushed its trace" },
	[INTEGRITY_NON_MONOTONIC] = { "non_monotonic_sequence",
				      "a sequence number is not above the one before, so events "
				      "are repeated or out of order; number and write each event "
				      "under one lock, and give each process its own number" },
	[INTEGRITY_GAPS] = { "sequence_gaps",
			     "events are missing, so the figures cover only those that were kept; "
			     "trace again with a larger flight recorder or with none, and do not "
			     "filter the trace" },
	[INTEGRITY_UNSEQUENCED] = { "missing_sequence_metadata",
				    "an event has no sequence number, so a loss would not show; "
				    "give every event a seq, counting from 1" },
	[INTEGRITY_MULTIPLE_SESSIONS] = { "multiple_trace_sessions",
					  "a process starts or stops more than once, so sessions "
					  "are mixed; write each session to a file of its own" },
	[INTEGRITY_MISSING_START] = { "missing_start_event",
				      "there is no start event, so earlier events may be missing; "
				      "write one before all others" },
	[INTEGRITY_MISSING_STOP] = { "missing_stop_event",
				     "there is no stop event, so later events may be missing, "
				     "such as a block's free or a zone's end; let the program end "
				     "its trace and flush it" },
	[INTEGRITY_NOT_BOUNDED] = { "lifecycle_not_bounded",
				    "there are events before the start or after the stop; write "
				    "the start first and the stop last" },
	[INTEGRITY_COMPLETE] = { "complete",
				 "every event from start to stop is present; nothing needs doing" },
};

const char *integrity_name(enum integrity_status status)
{
	return statuses[status].name;
}

const char *integrity_message(enum integrity_status status)
{
	return statuses[status].message;
}

void sequence_note(struct sequence *sequence, enum event_kind kind, uint64_t number)
{
	struct integrity *counts = &sequence->counts;
	if (!counts->events++)
		sequence->start_is_first = kind == EVENT_START;
	sequence->stop_is_last = kind == EVENT_STOP;
	sequence->starts += kind == EVENT_START;
	sequence->stops += kind == EVENT_STOP;
	if (!number) {
		counts->unsequenced_events++;
		return;
	}
	if (number <= sequence->last_number) {
		counts->regressions++;
	} else if (number - sequence->last_number > 1) {
		counts->gaps++;
		counts->missing_events =
			add_saturating(counts->missing_events, number - sequence->last_number - 1);
	}
	sequence->last_number = number;
}

static enum integrity_status judge(const struct sequence *sequence)
{
	if (sequence->counts.regressions)
		return INTEGRITY_NON_MONOTONIC;
	if (sequence->counts.gaps)
		return INTEGRITY_GAPS;
	if (sequence->counts.unsequenced_events)
		return INTEGRITY_UNSEQUENCED;
	if (sequence->starts > 1 || sequence->stops > 1)
		return INTEGRITY_MULTIPLE_SESSIONS;
	if (!sequence->starts)
		return INTEGRITY_MISSING_START;
	if (!sequence->stops)
		return INTEGRITY_MISSING_STOP;
	return sequence->start_is_first && sequence->stop_is_last ? INTEGRITY_COMPLETE
								  : INTEGRITY_NOT_BOUNDED;
}

void integrity_add(struct integrity *all, const struct sequence *process)
{
	enum integrity_status status = judge(process);
	if (!all->events || status < all->status)
		all->status = status;
	all->events += process->counts.events;
	all->gaps += process->counts.gaps;
	all->missing_events = add_saturating(all->missing_events, process->counts.missing_events);
	all->regressions += process->counts.regressions;
	all->unsequenced_events += process->counts.unsequenced_events;
	all->unfinished += process->starts && !process->stops;
}
