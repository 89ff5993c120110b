#include "core/lane/results.h"

#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>

#include "core/lane/module_caveats.h"
#include "core/lane/profile_builder.h"
#include "core/lane/timeline_builder.h"

enum {
	NAME_BYTES = 100,
	SET_LIMIT = 1000,
	DEPTH_LIMIT = 65536,
	BYTES_PER_VALUE = 32, /* about what one takes in the summary */
	SUMMARY_BYTES_LIMIT = 32 << 20,
	STACK_BYTES_LIMIT = 1 << 30,
};

static const char *const shape_names[] = { "table", "series", "profile", "timeline" };

struct results *results_new(const struct capture *capture)
{
	struct results *results = xcalloc(1, sizeof *results);
	results->was_stopped = capture_data_fact(capture, "stopped") != NULL;
	return results;
}

struct results *results_for(profrun_job *calls, const char *call, const char *name)
{
	struct job *job = job_during(calls, OPERATION_SUMMARIZE, call);
	job_need(name, call, "name");
	if (strlen(name) > NAME_BYTES)
		MISUSE("called %s() with a name of more than %d bytes", call, NAME_BYTES);
	return job->results;
}

/* Every reader holds a summary whole, so its size is bounded here. */
void results_charge(struct results *results, size_t values, const char *text)
{
	results->summary_bytes += values * BYTES_PER_VALUE + (text ? strlen(text) : 0);
	if (results->summary_bytes > SUMMARY_BYTES_LIMIT)
		worker_quit(WORKER_FLOODED, "gave more than %d MiB of metrics, rows and points",
			    SUMMARY_BYTES_LIMIT >> 20);
}

void results_charge_stacks(struct results *results, size_t bytes)
{
	results->stack_bytes += bytes;
	if (results->stack_bytes > STACK_BYTES_LIMIT)
		worker_quit(WORKER_FLOODED, "gave more than %d MiB of distinct stacks",
			    STACK_BYTES_LIMIT >> 20);
}

profrun_set *results_add_set(profrun_job *calls, enum shape shape, const char *name)
{
	struct results *results = results_for(calls, shape_names[shape], name);
	for (size_t i = 0; i < results->set_count; i++)
		if (results->sets[i]->shape == shape && str_equal(results->sets[i]->name, name))
			MISUSE("gave the %s '%s' twice", shape_names[shape], name);
	if (results->set_count == SET_LIMIT)
		worker_quit(WORKER_FLOODED, "gave more than %d tables, series and profiles",
			    SET_LIMIT);
	if (shape >= SHAPE_PROFILE && strchr(name, '/'))
		MISUSE("named a %s '%s', which cannot be part of a file name", shape_names[shape],
		       name);
	profrun_set *set = xmalloc(sizeof *set);
	*set = (profrun_set){ results, shape, utf8_repair(name, strlen(name)) };
	*ARRAY_ADD(results->sets, results->set_count) = set;
	return set;
}

void results_check_shape(const profrun_set *set, enum shape shape, const char *call)
{
	if (!set || set->shape != shape)
		MISUSE("called %s() on something other than a %s", call, shape_names[shape]);
}

void results_check_stack(const struct profrun_frame *stack, size_t depth, const char *call)
{
	if ((!stack && depth) || depth > DEPTH_LIMIT)
		MISUSE("called %s() with no stack, or one over %d frames deep", call, DEPTH_LIMIT);
}

static bool store_profile(const struct capture *capture, const profrun_set *set,
			  struct summary_profile *entry, struct error *error)
{
	AUTO_FREE char *suffix = xasprintf("%s.profile.jsonl", set->name);
	AUTO_FREE char *path = capture_data_path(capture, suffix);
	struct stat status;
	if (!profile_builder_write(set->profile, &set->columns, path, error))
		return false;
	if (stat(path, &status) != 0)
		return error_errno(error, "%s", path);
	*entry = (struct summary_profile){ set->name, set->columns,
					   capture_data_relative_path(capture, suffix),
					   status.st_size };
	return true;
}

static void note_events_left_out(struct job *job, const profrun_set *set)
{
	const struct timeline_builder *builder = set->timeline;
	if (builder->overlapping)
		job->calls.caveat(
			&job->calls, "spans_overlap",
			"the timeline '%s' leaves out %zu spans that begin inside another "
			"and end after it. Give work that overlaps a track of its own",
			set->name, builder->overlapping);
	if (builder->without_track)
		job->calls.caveat(
			&job->calls, "too_many_tracks",
			"the timeline '%s' has room for %d tracks, so it leaves out %" PRIu64
			" events of later processes and threads. Profile a smaller part of "
			"the work to see those",
			set->name, TIMELINE_TRACK_LIMIT, builder->without_track);
}

static bool store_timeline(struct job *job, const profrun_set *set, struct summary_timeline *entry,
			   struct error *error)
{
	AUTO_FREE char *suffix = xasprintf("%s.timeline.jsonl.gz", set->name);
	AUTO_FREE char *path = capture_data_path(job->capture, suffix);
	const struct timeline *timeline = &set->timeline->timeline;
	struct stat status;
	timeline_builder_finish(set->timeline);
	note_events_left_out(job, set);
	if (!timeline_write(path, timeline, error))
		return false;
	if (stat(path, &status) != 0)
		return error_errno(error, "%s", path);
	*entry =
		(struct summary_timeline){ .name = set->name,
					   .path = capture_data_relative_path(job->capture, suffix),
					   .size_bytes = status.st_size,
					   .events = (int64_t)timeline->events.kept,
					   .duration_ns = timeline->duration_ns,
					   .left_out = timeline->left_out,
					   .whole_from_ns = timeline->whole_from_ns };
	return true;
}

static bool store_set(struct job *job, profrun_set *set, struct lane_summary *summary,
		      struct error *error)
{
	switch (set->shape) {
	case SHAPE_TABLE:
		set->table.name = set->name;
		set->table.columns = set->columns;
		*ARRAY_ADD(summary->tables.items, summary->tables.count) = set->table;
		return true;
	case SHAPE_SERIES:
		set->series.name = set->name;
		*ARRAY_ADD(summary->series.items, summary->series.count) = set->series;
		return true;
	case SHAPE_TIMELINE:
		return store_timeline(job, set,
				      ARRAY_ADD(summary->timelines.items, summary->timelines.count),
				      error);
	default:
		return store_profile(job->capture, set,
				     ARRAY_ADD(summary->profiles.items, summary->profiles.count),
				     error);
	}
}

/* A headline for something that was not measured is dropped with it. */
static void add_headlines(const struct results *results, struct lane_summary *summary)
{
	EACH(name, results->headline) {
		bool exists = summary_find_metric(summary, *name);
		for (size_t i = 0; i < results->set_count; i++)
			exists = exists || str_equal(results->sets[i]->name, *name);
		if (exists)
			strlist_add(&summary->headline, *name);
	}
}

static bool store(struct job *job, struct lane_summary *summary, struct error *error)
{
	const struct results *results = job->results;
	AUTO_STRLIST struct strlist stripped = { 0 };
	for (size_t i = 0; i < results->set_count; i++) {
		if (!store_set(job, results->sets[i], summary, error))
			return false;
		if (results->sets[i]->profile)
			profile_builder_find_stripped(results->sets[i]->profile, &stripped);
	}
	module_caveats_record(job, &stripped);
	for (size_t i = 0; i < results->metric_count; i++)
		if (isfinite(results->metrics[i].value))
			*ARRAY_ADD(summary->metrics.items, summary->metrics.count) =
				results->metrics[i];
	add_headlines(results, summary);
	strlist_add_all(&summary->findings, strlist_words(&results->findings));
	pairs_set_all(&summary->titles, &results->titles);
	return capture_data_store_summary(job->capture, summary, error);
}

void results_store(struct job *job)
{
	signal(SIGXFSZ, SIG_IGN); /* a size limit is an error to report, and not the lane's crash */
	AUTO_ERROR struct error error = { 0 };
	struct lane_summary *summary = lane_summary_new();
	if (!store(job, summary, &error)) {
		job_record(job, CHANGE_STORE_ERROR, NULL, error.message, 0);
		return;
	}
	EACH(metric, summary->metrics) {
		int64_t bits;
		memcpy(&bits, &metric->value, sizeof bits);
		job_record(job, CHANGE_METRIC, metric->name, NULL, bits);
	}
	job_record(job, CHANGE_SUMMARY_STORED, NULL, NULL, 0);
}
