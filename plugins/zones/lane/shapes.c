/* The profile of nested zones, the timeline, and the slowest instances. */
#include "plugins/zones/lane/results.h"

enum { SLOWEST_ROWS = 5000 };

static const char *text_or_null(const struct findings *findings, uint32_t text)
{
	return text ? findings_text(findings, text) : NULL;
}

void results_write_profile(const struct results *results)
{
	static const struct profrun_column columns[] = { { "wall_ns", "ns", PROFRUN_LOWER },
							 { "count", "count", PROFRUN_LOWER },
							 { NULL } };
	profrun_job *job = results->job;
	const struct findings *findings = results->findings;
	struct profrun_frame stack[PATH_DEPTH_LIMIT];
	profrun_set *profiles[2] = { NULL };
	VECTOR_EACH(path, findings->paths) {
		if (!path->count)
			continue;
		size_t depth = 0;
		const struct found_path *at = path;
		for (; at->outer != NO_NUMBER; at = &findings->paths.items[at->outer])
			stack[depth++] =
				(struct profrun_frame){ findings_text(findings, at->text) };
		if (!profiles[at->is_aside])
			profiles[at->is_aside] =
				job->profile(job, at->is_aside ? "overlapping" : "zones", columns);
		profrun_set *profile = profiles[at->is_aside];
		job->label(profile, "process", text_or_null(findings, at->process));
		job->label(profile, "thread", text_or_null(findings, at->text));
		job->sample(profile, stack, depth,
			    (int64_t[]){ (int64_t)path->self_ns, (int64_t)path->count }, 2);
	}
}

static int longest_first(const void *left, const void *right)
{
	const struct instance *a = left, *b = right;
	return order_of(b->duration, a->duration) ?: order_of(a->begin, b->begin);
}

static void write_slowest(const struct results *results, uint64_t start)
{
	static const struct profrun_column columns[] = { { "zone" },
							 { "duration_ns", "ns" },
							 { "began_ns", "ns" },
							 { "process" },
							 { "thread" },
							 { "tid" },
							 { NULL } };
	profrun_job *job = results->job;
	const struct findings *findings = results->findings;
	if (!findings->slowest.count)
		return;
	qsort(findings->slowest.items, findings->slowest.count, sizeof(struct instance),
	      longest_first);
	profrun_set *table = job->table(job, "slowest", columns);
	for (size_t i = 0; i < findings->slowest.count && i < SLOWEST_ROWS; i++) {
		const struct instance *instance = &findings->slowest.items[i];
		AUTO_FREE char *tid = xasprintf("%u", instance->thread.tid);
		struct profrun_cell cells[] = {
			{ findings_text(findings, instance->text) },
			{ .whole = instance->duration },
			{ .number = (double)((int64_t)instance->begin - (int64_t)start) },
			{ findings_text(findings, instance->thread.process) },
			{ findings_text(findings, instance->thread.thread) },
			{ instance->thread.tid < STAND_IN_IDS ? tid : "" },
		};
		job->row(table, cells, COUNT_OF(cells));
	}
}

static uint32_t open_track(const struct results *results, profrun_set *timeline, uint32_t number)
{
	const struct findings *findings = results->findings;
	const struct track *track = &findings->tracks.items[number];
	return results->job->track(timeline,
				   &(struct profrun_track){ track->pid, track->tid,
							    text_or_null(findings, track->process),
							    text_or_null(findings, track->thread),
							    text_or_null(findings, track->name),
							    track->is_counter ? "count" : NULL });
}

void results_write_timeline(const struct results *results)
{
	profrun_job *job = results->job;
	const struct findings *findings = results->findings;
	profrun_set *timeline = job->timeline(job, "zones");
	AUTO_FREE uint64_t *opened = xcalloc(findings->tracks.count + 1, sizeof *opened);
	uint64_t start = TIMELINE_TIME_LIMIT;
	for (enum timeline_kind kind = 0; kind < TIMELINE_KIND_COUNT; kind++) {
		VECTOR_EACH(event, findings->events[kind]) {
			if (!opened[event->track])
				opened[event->track] =
					(uint64_t)open_track(results, timeline, event->track) + 1;
			uint32_t track = (uint32_t)(opened[event->track] - 1);
			const char *name = findings_text(findings, event->name);
			start = smaller(start, (uint64_t)event->time_ns);
			if (kind == TIMELINE_SPAN)
				job->span(timeline, track, name, event->time_ns,
					  event->time_ns + event->duration_ns, NULL, 0);
			else if (kind == TIMELINE_INSTANT)
				job->instant(timeline, track, name, event->time_ns);
			else
				job->counter(timeline, track, event->time_ns, event->value);
		}
	}
	if (findings->facts.left_out)
		job->thinned(timeline, findings->facts.left_out,
			     (int64_t)findings->facts.whole_from_ns);
	write_slowest(results, start);
}
