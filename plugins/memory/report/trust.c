/* Which figures a trace can support, and how far they can be trusted to be whole and to repeat. */
#include "lib/base/text.h"
#include "lib/heap/evidence.h"
#include "lib/trace/flight_report.h"
#include "plugins/memory/report/results.h"

bool results_have_note(const struct findings *findings, const char *kind)
{
	VECTOR_EACH(note, findings->notes)
		if (str_equal(findings_text(findings, note->kind), kind))
			return true;
	return false;
}

uint64_t results_lost_event_count(const struct findings *findings)
{
	return larger(flight_report_lost_events(findings_flight_report(findings)),
		      findings->integrity.missing_events);
}

bool results_events_lost(const struct findings *findings)
{
	bool was_cut = results_have_note(findings, "capture_truncated") &&
		       findings->integrity.status != INTEGRITY_COMPLETE;
	return results_lost_event_count(findings) || findings->integrity.unfinished || was_cut;
}

bool results_are_partial(const struct findings *findings)
{
	static const char *const kinds[] = { "static_binary",	   "setuid_binary",
					     "foreign_binary",	   "untraced_program",
					     "built_in_allocator", "sanitizer_build",
					     "missed_calls",	   "hidden_heap",
					     "go_program" };
	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		if (results_have_note(findings, kinds[i]))
			return true;
	return findings->processes_left_running || results_events_lost(findings);
}

bool results_have_sizes(const struct findings *findings)
{
	const struct figures *own = &findings->totals[CLASS_MALLOC];
	const struct figures *marked = &findings->totals[CLASS_MARKED];
	return findings->is_binary || (!own->allocations && !marked->allocations) ||
	       own->allocated_bytes || marked->allocated_bytes;
}

bool results_have_times(const struct findings *findings)
{
	return findings->end_ns != 0;
}

/* A hidden heap's free of a block that was seen would leave that block looking live. */
size_t results_known_columns(const struct findings *findings)
{
	if (!results_have_sizes(findings))
		return HEAP_ALLOCATED;
	return results_events_lost(findings) || results_have_note(findings, "hidden_heap")
		       ? HEAP_PEAK
		       : HEAP_COLUMN_COUNT;
}

static bool was_inspected(const struct findings *findings)
{
	return findings->origin_ns && !findings->sample_bytes &&
	       findings->flight_report == NO_NUMBER &&
	       results_known_columns(findings) == HEAP_COLUMN_COUNT;
}

/* A block that was missed may hold the only pointer to another. */
bool results_know_lost_blocks(const struct findings *findings)
{
	return was_inspected(findings) && findings->processes_searched &&
	       !results_have_note(findings, "missed_calls") &&
	       !results_have_note(findings, "lost_blocks_unknown");
}

bool results_know_resident_set(const struct findings *findings)
{
	return was_inspected(findings) && findings->resident_peak.total_bytes &&
	       !results_have_note(findings, "resident_set_unknown");
}

uint32_t results_count_flags(profrun_job *job, const struct findings *findings)
{
	/* A child that had yet to run when the workload ended is known only to the core. */
	if (results_are_partial(findings) || job->fact(job, "left_behind"))
		return PROFRUN_PARTIAL;
	bool is_server = job->fact(job, "stopped") || job->fact(job, "load");
	return findings->counts_may_vary || findings->sample_bytes || is_server ? 0 : PROFRUN_EXACT;
}

uint32_t results_better(profrun_job *job, const struct findings *findings, size_t column)
{
	uint32_t flags = results_count_flags(job, findings);
	if (column == HEAP_PEAK && findings->overlap_unknown)
		flags = PROFRUN_PARTIAL;
	else if (column == HEAP_PEAK && findings->peak_may_vary)
		flags &= ~(uint32_t)PROFRUN_EXACT;
	return PROFRUN_LOWER | PROFRUN_GATED | flags;
}
