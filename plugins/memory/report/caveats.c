/* Every limit on the evidence, and whether the figures can be used. */
#include <math.h>

#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/heap/evidence.h"
#include "lib/trace/flight_report.h"
#include "plugins/memory/report/results.h"

/* At most: the ring and the fixed tables, and what either side keeps for each call in a stack. */
#define TRACER_RSS_BYTES (64.0 * 1024 * 1024)
#define TRACER_BYTES_PER_CALL 512.0

enum { NOTE_LIMIT = 100 };

#define COUNTED(number) units_format((double)(number), "count").text

/* Unknown keys are passed over and numbers default to 0, so a misspelt key would not show. */
static void check_keys(profrun_job *job, const struct findings *findings)
{
	if (!results_have_sizes(findings))
		job->caveat(job, "missing_sizes",
			    "no allocation has a size, so the report's bytes are all 0 and mean "
			    "nothing; give each alloc event the key \"size\"");
	if (findings->pools.count && !results_have_times(findings))
		job->caveat(job, "missing_times",
			    "no event has a time, so the report's lifetimes are all 0 and mean "
			    "nothing; give each event the key \"time_ns\"");
}

static void check_integrity(profrun_job *job, const struct findings *findings)
{
	enum integrity_status status = findings->integrity.status;
	uint64_t lost = results_lost_event_count(findings);
	if (lost)
		job->caveat(
			job, "lost_events",
			"events are missing (%s), so the counts cover only those that were kept, "
			"and peak_bytes and leaked_bytes are unknown; trace again with a larger "
			"flight recorder or with none, and do not filter the trace",
			COUNTED(lost));
	if (status != INTEGRITY_COMPLETE && status != INTEGRITY_GAPS)
		job->caveat(job, integrity_name(status), "%s", integrity_message(status));
	/* Another status may come first, but this one is why figures are absent. */
	if (findings->integrity.unfinished && status != INTEGRITY_MISSING_STOP && !lost)
		job->caveat(job, integrity_name(INTEGRITY_MISSING_STOP), "%s",
			    integrity_message(INTEGRITY_MISSING_STOP));
	if (findings->overlap_unknown && !findings->is_binary &&
	    results_known_columns(findings) > HEAP_PEAK)
		job->caveat(job, "overlap_unknown",
			    "the trace does not tell what its processes held at the same time, so "
			    "peak_bytes may be too low; write the events of all processes in the "
			    "order of their times");
	if (!flight_report_adds_up(findings_flight_report(findings)))
		job->caveat(job, "inconsistent_flight_report", FLIGHT_REPORT_ADVICE);
	/* The core reports those that it killed, but it waits longer for a slow shutdown. */
	bool is_unreported = job->fact(job, "offline") ||
			     (job->fact(job, "stopped") && !job->fact(job, "left_behind"));
	if (findings->processes_left_running && !lost && is_unreported)
		job->caveat(job, "processes_left_behind",
			    "%s of the processes were still running when the trace ended, so their "
			    "live blocks do not count as leaked; make the workload wait for them",
			    COUNTED(findings->processes_left_running));
}

/* Lost events cause them too, and have their own caveat. */
static void check_anomalies(profrun_job *job, const struct findings *findings)
{
	AUTO_TEXT struct text list = { 0 };
	for (size_t i = 0; i < ANOMALY_COUNT; i++) {
		uint64_t count = findings->totals[CLASS_MALLOC].anomalies[i] +
				 findings->totals[CLASS_MARKED].anomalies[i];
		if (count)
			text_addf(&list, "%s%s: %s", list.length ? ", " : "",
				  report_anomaly_names[i], COUNTED(count));
	}
	if (list.length && !results_lost_event_count(findings))
		job->caveat(job, "heap_anomalies",
			    "some events do not pair up (%s), so live bytes and lifetimes may be "
			    "off; the report's memory rows show in which pools: look there for a "
			    "double free, or for allocations or frees that are not reported",
			    text_string(&list));
}

static void check_stacks(profrun_job *job, const struct findings *findings)
{
	if (!findings->is_binary)
		return;
	/* A stack is numbered after its caller. */
	AUTO_FREE bool *is_cut = xcalloc(findings->stacks.count, sizeof *is_cut);
	is_cut[STACK_CUT_ROOT] = true;
	for (size_t i = STACK_FIRST; i < findings->stacks.count; i++)
		is_cut[i] = is_cut[findings->stacks.items[i].caller];
	uint64_t count = 0;
	VECTOR_EACH(site, findings->sites)
		count += is_cut[site->stack] ? site->allocations : 0;
	if (count)
		job->caveat(job, "truncated_stacks",
			    "the stacks of %s allocations lack their outermost callers, though the "
			    "totals and call sites are right; raise memory.depth, or build with "
			    "-fasynchronous-unwind-tables",
			    COUNTED(count));
}

/* The other reasons for which a process is not searched have their own caveats. */
static void check_search(profrun_job *job, const struct findings *findings)
{
	bool was_wanted = findings->resident_points.count || findings->processes_searched;
	if (findings->processes_not_searched && was_wanted && !findings->sample_bytes &&
	    findings->flight_report == NO_NUMBER && !job->fact(job, "failed") &&
	    !results_have_note(findings, "lost_blocks_unknown"))
		job->caveat(job, "lost_blocks_unknown",
			    "it is not known which blocks were lost in %s of the processes, which "
			    "ended "
			    "without a call to exit, as when a signal kills one; let each of them "
			    "exit, "
			    "or name the other metrics in `gate`",
			    COUNTED(findings->processes_not_searched));
}

static void check_name(profrun_job *job, const struct findings *findings)
{
	const char *name = job->option(job, "name");
	if (!name)
		return;
	const char *similar = NULL;
	VECTOR_EACH(pool, findings->pools) {
		const char *known = findings_text(findings, pool->name);
		if (str_equal(known, name))
			return;
		if (!similar && strcasestr(known, name))
			similar = known;
	}
	if (similar)
		job->caveat(job, "unknown_pool",
			    "no pool is named '%.200s'; give a whole name, such as '%.500s'", name,
			    similar);
	else
		job->caveat(job, "unknown_pool",
			    "no pool is named '%.200s'; leave the name out to list the pools",
			    name);
}

static size_t pass_notes(profrun_job *job, const struct findings *findings, bool invalidating)
{
	size_t count = 0;
	VECTOR_EACH(note, findings->notes)
		if (note->invalidates == invalidating && count++ < NOTE_LIMIT)
			job->caveat(job, findings_text(findings, note->kind), "%s",
				    findings_text(findings, note->message));
	return count;
}

static bool has_invalidating_note(const struct findings *findings)
{
	VECTOR_EACH(note, findings->notes)
		if (note->invalidates)
			return true;
	return false;
}

/* What a program marks is seen, though it stays out of the totals. */
static enum profrun_state cross_check(profrun_job *job, const struct findings *findings)
{
	struct heap_evidence seen = { .tool_rss_bytes = TRACER_RSS_BYTES +
							TRACER_BYTES_PER_CALL *
								(double)findings->stacks.count };
	for (size_t i = 0; i < CLASS_COUNT; i++) {
		seen.allocated_bytes += (double)findings->totals[i].allocated_bytes;
		seen.peak_bytes += (double)findings->levels[i].peak_bytes;
	}
	/* What lies outside the heap needs no caveat where it has been explained, or cannot be
	 * told. */
	if (results_know_resident_set(findings) || findings->sample_bytes)
		seen.peak_bytes = INFINITY;
	if (findings->sample_bytes)
		seen.allocated_bytes = NAN;
	return heap_check_evidence(job, &seen);
}

enum profrun_state results_judge(profrun_job *job, const struct findings *findings)
{
	if (!job->fact(job, "offline") && findings->is_binary && !heap_check_language(job, NULL))
		return PROFRUN_EVIDENCE_INVALID;
	pass_notes(job, findings, false);
	if (has_invalidating_note(findings)) {
		pass_notes(job, findings, true);
		return PROFRUN_EVIDENCE_INVALID;
	}
	check_anomalies(job, findings);
	check_stacks(job, findings);
	check_search(job, findings);
	check_name(job, findings);
	check_keys(job, findings);
	check_integrity(job, findings);
	if (!findings->integrity.events)
		return job->fact(job, "offline") ? PROFRUN_OK : PROFRUN_EVIDENCE_INVALID;
	bool is_own_report = job->fact(job, "offline") && !findings->is_binary;
	bool is_whole = results_known_columns(findings) == HEAP_COLUMN_COUNT;
	return is_whole && !is_own_report ? cross_check(job, findings) : PROFRUN_OK;
}
