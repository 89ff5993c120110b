/* Every limit on the evidence, and which figures it makes partial. */
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/trace/flight_report.h"
#include "plugins/zones/lane/results.h"

enum { NAMES_SHOWN = 5, OVERLAPS = FAULT_COUNT };

#define COUNTED(number) units_format((double)(number), "count").text

static const struct {
	const char *kind, *what, *advice;
} faults[] = {
	[FAULT_UNENDED] = { "zones_never_ended", "never ended",
			    "They are in no figure. End each zone on the thread that began it, "
			    "before the zone around it ends and before the program does" },
	[FAULT_UNBEGUN] = { "zones_never_begun", "ended without having begun",
			    "They are in no figure. Give each end the name of its begin, on the "
			    "same thread, and end inner zones first" },
	[FAULT_BACKWARDS] = { "time_ran_backwards", "saw time run backwards",
			      "They are in no figure. Take times from a monotonic clock, and write "
			      "each thread's events in their order" },
	[FAULT_TOO_DEEP] = { "zones_too_deep", "were given up, as 16,384 were open on one thread",
			     "They are in no figure. Look for a begin without an end, or mark a "
			     "recursion only where it starts" },
	[FAULT_LOST] = { "zones_across_gaps", "were open where events are missing",
			 "They are in no figure. Trace again without losing events" },
	[FAULT_MISSED] = { "marks_missed", "had marks that could not be recorded",
			   "Raise zones.max_threads or the limit on address space, and do not "
			   "leave a signal handler by longjmp" },
	[FAULT_OMITTED] = { "zones_omitted", "were too short for clang to write",
			    "The figures cover only the others. Compile with "
			    "-ftime-trace-granularity=0 to have all" },
	[OVERLAPS] = { "zones_overlap", "began inside another zone and ended after it",
		       "Their durations are right, but the time that they share is in the self "
		       "time of both. Write such spans as async events" },
};

static uint64_t lost_events(const struct trace_state *trace)
{
	return larger(trace->integrity.missing_events,
		      flight_report_lost_events(trace->flight_report));
}

/* What is open when profrun stops the workload was not asked to end. */
static bool may_leave_zones_open(profrun_job *job)
{
	return job->fact(job, "stopped") || job->fact(job, "load");
}

bool results_are_partial(const struct results *results, const struct found_name *name)
{
	const struct trace_state *trace = results->trace;
	bool was_stopped = may_leave_zones_open(results->job);
	for (enum fault fault = 0; fault < FAULT_COUNT; fault++)
		if (name->faults[fault] && (fault != FAULT_UNENDED || !was_stopped))
			return true;
	return lost_events(trace) || trace->integrity.regressions ||
	       results->findings->facts.omits_short_zones ||
	       results->findings->facts.unseen_programs ||
	       (!was_stopped && (trace->cut || trace->integrity.unfinished ||
				 results->findings->facts.was_left_running));
}

bool results_are_empty(const struct findings *findings)
{
	VECTOR_EACH(name, findings->names)
		if (name->zone.count || name->frame.count || name->counter.count)
			return false;
	return true;
}

static uint64_t fault_count(const struct found_name *name, size_t fault)
{
	return fault == OVERLAPS ? name->overlaps : name->faults[fault];
}

static void write_fault(const struct results *results, size_t fault)
{
	const struct findings *findings = results->findings;
	AUTO_TEXT struct text list = { 0 };
	size_t names = 0;
	VECTOR_EACH(name, findings->names) {
		if (fault_count(name, fault) && names++ < NAMES_SHOWN)
			text_addf(&list, "%s%s of '%.100s'", names > 1 ? ", " : "",
				  COUNTED(fault_count(name, fault)),
				  findings_text(findings, name->text));
	}
	if (names > NAMES_SHOWN)
		text_addf(&list, ", and those of %s more names", COUNTED(names - NAMES_SHOWN));
	if (names)
		results->job->caveat(results->job, faults[fault].kind, "Some zones %s: %s. %s.",
				     faults[fault].what, text_string(&list), faults[fault].advice);
}

static void write_fault_table(const struct results *results)
{
	static const struct profrun_column columns[] = {
		{ "zone" }, { "anomaly" }, { "count", "count" }, { NULL }
	};
	profrun_job *job = results->job;
	profrun_set *table = NULL;
	VECTOR_EACH(name, results->findings->names) {
		for (size_t fault = 0; fault < COUNT_OF(faults); fault++) {
			struct profrun_cell cells[] = { { findings_text(results->findings,
									name->text) },
							{ faults[fault].kind },
							{ .whole = fault_count(name, fault) } };
			if (!fault_count(name, fault))
				continue;
			table = table ?: job->table(job, "anomalies", columns);
			job->row(table, cells, COUNT_OF(cells));
		}
	}
}

static void check_trace(profrun_job *job, const struct trace_state *trace)
{
	enum integrity_status status = trace->integrity.status;
	if (trace->cut)
		job->caveat(job, "capture_truncated", "%s", trace->cut);
	if (!trace->is_json_lines)
		return;
	if (lost_events(trace))
		job->caveat(
			job, "lost_events",
			"events are missing (%s), so the figures cover only the zones that were "
			"kept; trace again with a larger flight recorder or with none, and do "
			"not filter the trace",
			COUNTED(lost_events(trace)));
	if (status != INTEGRITY_COMPLETE && status != INTEGRITY_GAPS &&
	    status != INTEGRITY_NO_EVENTS)
		job->caveat(job, integrity_name(status), "%s", integrity_message(status));
	if (trace->integrity.unfinished && status != INTEGRITY_MISSING_STOP)
		job->caveat(job, integrity_name(INTEGRITY_MISSING_STOP), "%s",
			    integrity_message(INTEGRITY_MISSING_STOP));
	if (!flight_report_adds_up(trace->flight_report))
		job->caveat(job, "inconsistent_flight_report", FLIGHT_REPORT_ADVICE);
}

static void check_limits(profrun_job *job, const struct findings *findings,
			 size_t names_without_metrics)
{
	const struct found_name *other = &findings->names.items[NAME_OTHER];
	uint64_t nameless = other->zone.count + other->frame.count + other->counter.count;
	if (nameless || findings->facts.first_refused_name)
		job->caveat(job, "too_many_names",
			    "There are more than %s names, or too much of their text. The later "
			    "ones, from '%.100s' on, have no figures; they had %s zones, frames or "
			    "values. Leave ids and other changing parts out of the names.",
			    COUNTED(NAME_LIMIT),
			    findings_text(findings, findings->facts.first_refused_name),
			    COUNTED(nameless));
	else if (names_without_metrics)
		job->caveat(job, "names_without_metrics",
			    "%s of the names in the tables have no metrics, so no gate or budget "
			    "can name them. Keep a name to %d bytes, and use at most 1,000 zones.",
			    COUNTED(names_without_metrics), METRIC_NAME_BYTES);
	if (findings->facts.has_folded_paths)
		job->caveat(job, "truncated_stacks",
			    "Zones nest more than %d deep, or in more than %s ways, so the profile "
			    "has some under [truncated]. The table is not affected. Mark a "
			    "recursion only where it starts.",
			    PATH_DEPTH_LIMIT, COUNTED(PATH_LIMIT));
}

static void check_programs(profrun_job *job, const struct findings *findings)
{
	uint32_t count = findings->facts.unseen_programs;
	bool is_explained = results_are_empty(findings) &&
			    (job->fact(job, "static_binary") || job->fact(job, "setuid_binary"));
	if (!count || is_explained)
		return;
	AUTO_FREE char *others = xasprintf(" and of %s more of the processes", COUNTED(count - 1));
	job->caveat(
		job, "untraced_program",
		"The marks of %s%s could not be seen, so zones may be missing. Link it "
		"dynamically, run it as the same user, and pass it LD_PRELOAD and " RING_VARIABLE
		".",
		findings_text(findings, findings->facts.first_unseen_program),
		count > 1 ? others : "");
}

void results_write_caveats(const struct results *results, size_t names_without_metrics)
{
	check_trace(results->job, results->trace);
	check_programs(results->job, results->findings);
	for (size_t fault = 0; fault < COUNT_OF(faults); fault++)
		write_fault(results, fault);
	write_fault_table(results);
	check_limits(results->job, results->findings, names_without_metrics);
}
