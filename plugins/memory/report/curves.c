/* Live bytes and the resident set over time, as series and as a timeline. */
#include <inttypes.h>
#include <math.h>

#include "lib/base/file.h"
#include "lib/heap/evidence.h"
#include "plugins/memory/report/results.h"

struct pen {
	profrun_job *job;
	profrun_set *series;
	const char *curve;
	uint64_t start_ns;
	profrun_set *timeline; /* or NULL */
	uint32_t track;
	uint64_t origin_ns, x, y;
	bool down;
};

/* A trace's times may run backwards, and a curve's may not. */
static void draw_to(struct pen *pen, uint64_t time_ns, uint64_t bytes)
{
	uint64_t x = larger(larger(time_ns, pen->start_ns) - pen->start_ns, pen->x);
	if (pen->down && x == pen->x && bytes == pen->y)
		return;
	pen->job->point(pen->series, pen->curve, (double)x, (double)bytes, NAN, NAN);
	if (pen->timeline)
		pen->job->counter(pen->timeline, pen->track,
				  (int64_t)(pen->origin_ns + pen->start_ns + x), (double)bytes);
	pen->x = x;
	pen->y = bytes;
	pen->down = true;
}

static char *curve_label(const struct findings *findings, const struct curve *curve)
{
	const char *class = heap_class_name(curve->class);
	if (findings->processes == 1)
		return xstrdup(class);
	if (curve->program == NO_NUMBER)
		return xasprintf("%s, process %" PRIu64, class, curve->process);
	return xasprintf("%s, process %" PRIu64 " (%.100s)", class, curve->process,
			 path_base(findings_text(findings, curve->program)));
}

/* The trace runs from its last start, but an earlier process may have a curve before that. */
static uint64_t series_start_ns(const struct findings *findings)
{
	uint64_t start_ns = findings->start_ns;
	VECTOR_EACH(curve, findings->curves) {
		uint64_t first_ns = findings->intervals.items[curve->first_interval].first_ns;
		if (first_ns)
			start_ns = smaller(start_ns, first_ns);
	}
	return start_ns;
}

/* The pen has its job, its start and its timeline. */
static void write_live_bytes(const struct findings *findings, struct pen blank)
{
	profrun_job *job = blank.job;
	blank.series = job->series(job, "live_bytes", "ns", "bytes");
	VECTOR_EACH(curve, findings->curves) {
		AUTO_FREE char *label = curve_label(findings, curve);
		struct pen pen = blank;
		pen.curve = label;
		if (pen.timeline)
			pen.track = job->track(
				pen.timeline,
				&(struct profrun_track){
					.pid = curve->pid,
					.process =
						path_base(findings_text(findings, curve->program)),
					.name = curve->class == CLASS_MARKED ? "marked live bytes"
									     : "live bytes",
					.unit = "bytes" });
		const struct interval *first = &findings->intervals.items[curve->first_interval];
		for (const struct interval *at = first; at < first + curve->interval_count; at++) {
			draw_to(&pen, at->first_ns, pen.y);
			draw_to(&pen, at->high_ns, at->high_bytes);
			draw_to(&pen, at->last_ns, at->last_bytes);
		}
	}
}

static void write_resident_kinds(const struct findings *findings, struct pen blank)
{
	profrun_job *job = blank.job;
	blank.series = job->series(job, "resident_bytes", "ns", "bytes");
	for (enum resident_kind kind = 0; kind < RESIDENT_KINDS; kind++) {
		AUTO_FREE char *name = xasprintf("resident: %s", resident_kind_names[kind]);
		struct pen pen = blank;
		pen.curve = resident_kind_names[kind];
		if (pen.timeline)
			pen.track = job->track(
				pen.timeline,
				&(struct profrun_track){ .name = name, .unit = "bytes" });
		VECTOR_EACH(point, findings->resident_points)
			draw_to(&pen, point->time_ns, point->bytes[kind]);
	}
}

void results_write_curves(const struct results *results)
{
	profrun_job *job = results->job;
	const struct findings *findings = results->findings;
	if (!findings->curves.count || results_known_columns(findings) <= HEAP_PEAK ||
	    !results_have_times(findings))
		return;
	bool has_clock = findings->origin_ns && !((findings->origin_ns | findings->end_ns) >> 61);
	struct pen blank = { .job = job,
			     .start_ns = series_start_ns(findings),
			     .timeline = has_clock ? job->timeline(job, "memory") : NULL,
			     .origin_ns = findings->origin_ns };
	write_live_bytes(findings, blank);
	if (results_know_resident_set(findings))
		write_resident_kinds(findings, blank);
}
