#include "core/lane/results.h"

#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>

#include "core/lane/stacks.h"
#include "lib/base/file.h"

enum {
	NAME_BYTES = 100,
	METRIC_LIMIT = 10000,
	SET_LIMIT = 1000,
	COLUMN_LIMIT = 64,
	DEPTH_LIMIT = 65536,
	BYTES_PER_VALUE = 32, /* about what one takes in the summary */
	SUMMARY_BYTES_LIMIT = 32 << 20,
	STACK_BYTES_LIMIT = 1 << 30,
};

enum shape { SHAPE_TABLE, SHAPE_SERIES, SHAPE_PROFILE, SHAPE_COUNT };
static const char *const shape_names[] = { "table", "series", "profile" };
static const char *const shape_keys[] = { "tables", "series", "profiles" };

struct profrun_set {
	struct results *results;
	enum shape shape;
	char *name;
	json_object *entry; /* in the summary */
	json_object *columns;
	uint64_t text_columns; /* a bit for each */
	struct stacks *stacks;
};

struct results {
	bool was_stopped; /* the workload, by stop_after */
	json_object *metrics;
	struct strlist left_out; /* metrics that were given as NaN */
	struct strlist headline;
	profrun_set **sets;
	size_t set_count;
	size_t summary_bytes, stack_bytes;
};

struct results *results_new(void)
{
	struct results *results = xcalloc(1, sizeof *results);
	results->metrics = json_object_new_object();
	return results;
}

static struct results *results_for(profrun_job *calls, const char *call, const char *name)
{
	struct job *job = job_during(calls, OPERATION_SUMMARIZE, call);
	job_need(name, call, "name");
	if (strlen(name) > NAME_BYTES)
		MISUSE("called %s() with a name of more than %d bytes", call, NAME_BYTES);
	job->results->was_stopped = ledger_execution_fact(job->capture, "stopped") != NULL;
	return job->results;
}

/* Every reader holds a summary whole, so its size is bounded here. */
static void charge(struct results *results, size_t values, const char *text)
{
	results->summary_bytes += values * BYTES_PER_VALUE + (text ? strlen(text) : 0);
	if (results->summary_bytes > SUMMARY_BYTES_LIMIT)
		worker_quit(WORKER_FLOODED, "gave more than %d MiB of metrics, rows and points",
			    SUMMARY_BYTES_LIMIT >> 20);
}

static void set_meaning(const struct results *results, json_object *object, const char *name,
			const char *unit, uint32_t better)
{
	static const char *const directions[] = { "neutral", "lower", "higher" };
	uint32_t direction = better & ~(uint32_t)(PROFRUN_EXACT | PROFRUN_GATED | PROFRUN_PARTIAL |
						  PROFRUN_UPPER_BOUND);
	if (direction >= COUNT_OF(directions))
		MISUSE("gave '%s' the direction %u, which is no profrun_better", name, better);
	json_set_string(object, "unit", unit);
	json_set_string(object, "better", directions[direction]);
	/* How far a program gets before stop_after ends it depends on the host. */
	if ((better & PROFRUN_EXACT) && !results->was_stopped)
		json_set_bool(object, "exact", true);
	if (better & PROFRUN_GATED)
		json_set_bool(object, "gated", true);
	if (better & PROFRUN_PARTIAL)
		json_set_bool(object, "partial", true);
	if (better & PROFRUN_UPPER_BOUND)
		json_set_bool(object, "upper_bound", true);
}

static void host_metric(profrun_job *calls, const char *name, double value, const char *unit,
			uint32_t better)
{
	struct results *results = results_for(calls, "metric", name);
	if (json_get(results->metrics, name))
		MISUSE("gave the metric '%s' twice", name);
	if (json_object_object_length(results->metrics) + results->left_out.count == METRIC_LIMIT)
		worker_quit(WORKER_FLOODED, "gave more than %d metrics", METRIC_LIMIT);
	charge(results, 4, unit);
	if (!isfinite(value)) {
		strlist_add(&results->left_out, name);
		return;
	}
	json_object *metric = json_object_new_object();
	json_set_number(metric, "value", value);
	set_meaning(results, metric, name, unit ? unit : "", better);
	json_set(results->metrics, name, metric);
}

static void host_interval(profrun_job *calls, const char *name, double low, double high)
{
	struct results *results = results_for(calls, "interval", name);
	json_object *metric = json_get(results->metrics, name);
	if (!metric && !strlist_contains(&results->left_out, name))
		MISUSE("called interval() for '%s' before it gave that metric", name);
	if (low > high)
		MISUSE("gave '%s' an interval whose low end is above its high end", name);
	if (metric && isfinite(low) && isfinite(high)) {
		json_set_number(metric, "low", low);
		json_set_number(metric, "high", high);
	}
}

static profrun_set *add_set(profrun_job *calls, enum shape shape, const char *name)
{
	struct results *results = results_for(calls, shape_names[shape], name);
	for (size_t i = 0; i < results->set_count; i++)
		if (results->sets[i]->shape == shape && str_equal(results->sets[i]->name, name))
			MISUSE("gave the %s '%s' twice", shape_names[shape], name);
	if (results->set_count == SET_LIMIT)
		worker_quit(WORKER_FLOODED, "gave more than %d tables, series and profiles",
			    SET_LIMIT);
	profrun_set *set = xmalloc(sizeof *set);
	*set = (profrun_set){ results, shape, xstrdup(name), json_object_new_object() };
	*ARRAY_ADD(results->sets, results->set_count) = set;
	return set;
}

static void add_columns(profrun_set *set, const struct profrun_column *columns)
{
	set->columns = json_ensure_array(set->entry, "columns");
	if (!columns || !columns[0].name)
		MISUSE("gave the %s '%s' no columns", shape_names[set->shape], set->name);
	for (size_t i = 0; columns[i].name; i++) {
		if (i == COLUMN_LIMIT)
			MISUSE("gave '%s' over %d columns; end them with a NULL name", set->name,
			       COLUMN_LIMIT);
		if (!columns[i].unit && set->shape == SHAPE_PROFILE)
			MISUSE("gave the profile '%s' a column with no unit", set->name);
		if (!columns[i].unit)
			set->text_columns |= UINT64_C(1) << i;
		charge(set->results, 2, columns[i].name);
		charge(set->results, 2, columns[i].unit);
		json_object *column = json_object_new_object();
		json_set_string(column, "name", columns[i].name);
		set_meaning(set->results, column, columns[i].name, columns[i].unit,
			    columns[i].better);
		json_push(set->columns, column);
	}
}

static void check_shape(const profrun_set *set, enum shape shape, const char *call)
{
	if (!set || set->shape != shape)
		MISUSE("called %s() on something other than a %s", call, shape_names[shape]);
}

static void check_width(const profrun_set *set, const void *values, size_t count, const char *call)
{
	if (!values || count != json_length(set->columns))
		MISUSE("called %s() with %zu values, but '%s' has %zu columns", call,
		       values ? count : 0, set->name, json_length(set->columns));
}

static profrun_set *host_table(profrun_job *calls, const char *name,
			       const struct profrun_column *columns)
{
	profrun_set *set = add_set(calls, SHAPE_TABLE, name);
	add_columns(set, columns);
	json_ensure_array(set->entry, "rows");
	return set;
}

static void host_row(profrun_set *set, const struct profrun_cell *cells, size_t count)
{
	check_shape(set, SHAPE_TABLE, "row");
	check_width(set, cells, count, "row");
	json_object *row = json_object_new_array_ext((int)count);
	for (size_t i = 0; i < count; i++) {
		bool is_text = set->text_columns >> i & 1;
		charge(set->results, 1, is_text ? cells[i].text : NULL);
		if (is_text)
			json_push(row, json_string(cells[i].text));
		else if (cells[i].whole)
			json_push(row, json_object_new_uint64(cells[i].whole));
		else
			json_push(row, json_number(cells[i].number));
	}
	json_push(json_get(set->entry, "rows"), row);
}

static profrun_set *host_series(profrun_job *calls, const char *name, const char *x_unit,
				const char *y_unit)
{
	profrun_set *set = add_set(calls, SHAPE_SERIES, name);
	charge(set->results, 1, x_unit);
	charge(set->results, 1, y_unit);
	json_set_string(set->entry, "x_unit", x_unit ? x_unit : "");
	json_set_string(set->entry, "y_unit", y_unit ? y_unit : "");
	json_ensure_object(set->entry, "curves");
	return set;
}

static void host_axes(profrun_set *set, const char *x_name, const char *y_name)
{
	check_shape(set, SHAPE_SERIES, "axes");
	charge(set->results, 1, x_name);
	charge(set->results, 1, y_name);
	if (x_name)
		json_set_string(set->entry, "x_name", x_name);
	if (y_name)
		json_set_string(set->entry, "y_name", y_name);
}

static void host_point(profrun_set *set, const char *curve, double x, double y, double low,
		       double high)
{
	check_shape(set, SHAPE_SERIES, "point");
	job_need(curve, "point", "curve");
	json_object *curves = json_get(set->entry, "curves");
	const double numbers[] = { x, y, low, high };
	charge(set->results, COUNT_OF(numbers), json_get(curves, curve) ? NULL : curve);
	if (!isfinite(x) || !isfinite(y))
		return;
	json_object *point = json_object_new_array_ext(COUNT_OF(numbers));
	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		json_push(point, json_number(numbers[i]));
	json_push(json_ensure_array(curves, curve), point);
}

static profrun_set *host_profile(profrun_job *calls, const char *name,
				 const struct profrun_column *columns)
{
	profrun_set *set = add_set(calls, SHAPE_PROFILE, name);
	if (strchr(name, '/'))
		MISUSE("named a profile '%s', which cannot be part of a file name", name);
	add_columns(set, columns);
	set->stacks = stacks_new(((struct job *)calls)->frames, json_length(set->columns));
	return set;
}

static void host_label(profrun_set *set, const char *key, const char *value)
{
	check_shape(set, SHAPE_PROFILE, "label");
	job_need(key, "label", "key");
	stacks_label(set->stacks, key, value);
}

static void host_sample(profrun_set *set, const struct profrun_frame *stack, size_t depth,
			const int64_t *values, size_t count)
{
	check_shape(set, SHAPE_PROFILE, "sample");
	check_width(set, values, count, "sample");
	if ((!stack && depth) || depth > DEPTH_LIMIT)
		MISUSE("called sample() with no stack, or one over %d frames deep", DEPTH_LIMIT);
	set->results->stack_bytes += stacks_add(set->stacks, stack, depth, values);
	if (set->results->stack_bytes > STACK_BYTES_LIMIT)
		worker_quit(WORKER_FLOODED, "gave more than %d MiB of distinct stacks",
			    STACK_BYTES_LIMIT >> 20);
}

static void host_headline(profrun_job *calls, const char *name)
{
	struct results *results = results_for(calls, "headline", name);
	if (results->headline.count == SET_LIMIT)
		worker_quit(WORKER_FLOODED, "gave more than %d headlines", SET_LIMIT);
	if (!strlist_contains(&results->headline, name))
		strlist_add(&results->headline, name);
}

void results_add_calls(profrun_job *calls)
{
	calls->metric = host_metric;
	calls->interval = host_interval;
	calls->table = host_table;
	calls->row = host_row;
	calls->series = host_series;
	calls->point = host_point;
	calls->profile = host_profile;
	calls->label = host_label;
	calls->sample = host_sample;
	calls->headline = host_headline;
	calls->axes = host_axes;
}

static void caveat_on_modules(struct job *job, const char *kind, const struct strlist *modules,
			      const char *what_and_remedy)
{
	if (!modules->count)
		return;
	AUTO_FREE char *others = xasprintf(" and %zu more", modules->count - 1);
	AUTO_FREE char *message =
		xasprintf("functions in %s%s are shown as offsets: %s", modules->items[0],
			  modules->count > 1 ? others : "", what_and_remedy);
	job_record(job, LEDGER_CAVEAT, kind, message, 0);
}

static void caveat_on_names(struct job *job)
{
	const struct pairs *problems = frames_debug_problems(job->frames);
	if (problems->count) {
		AUTO_FREE char *others = xasprintf(" (and of %zu more)", problems->count - 1);
		AUTO_FREE char *message = xasprintf(
			"lines or inlined functions are missing, because the debug information of "
			"%s%s cannot be read: %s",
			problems->items[0].name, problems->count > 1 ? others : "",
			problems->items[0].value);
		job_record(job, LEDGER_CAVEAT, "debug_info_unreadable", message, 0);
	}
	if (frames_mangled_name(job->frames)) {
		AUTO_FREE char *message = xasprintf(
			"C++ and Rust names such as %.60s stay mangled, and so are not "
			"recognised as the standard library's: build profrun with libiberty",
			frames_mangled_name(job->frames));
		job_record(job, LEDGER_CAVEAT, "names_mangled", message, 0);
	}
}

static bool store_profiles(struct job *job, struct error *error)
{
	AUTO_STRLIST struct strlist stripped = { 0 };
	for (size_t i = 0; i < job->results->set_count; i++) {
		profrun_set *set = job->results->sets[i];
		if (set->shape != SHAPE_PROFILE)
			continue;
		AUTO_FREE char *name = utf8_repair(set->name, strlen(set->name));
		AUTO_FREE char *suffix = xasprintf("%s.profile.jsonl", name);
		AUTO_FREE char *path = ledger_path(job->capture, suffix);
		AUTO_FREE char *relative = ledger_relative_path(job->capture, suffix);
		if (!stacks_write(set->stacks, set->columns, path, error))
			return false;
		struct stat status;
		if (stat(path, &status) != 0)
			return error_errno(error, "%s", path);
		json_set_string(set->entry, "path", relative);
		json_set_int(set->entry, "size_bytes", status.st_size);
		stacks_find_stripped(set->stacks, &stripped);
	}
	caveat_on_modules(
		job, "module_replaced", frames_replaced_modules(job->frames),
		"the file has changed since it ran. Restore that build, or profile again");
	caveat_on_modules(
		job, "module_unreadable", frames_unreadable_modules(job->frames),
		"the file is gone or cannot be read. Keep it in place until profrun ends");
	caveat_on_modules(job, "no_symbols", &stripped,
			  "the file is stripped. Build it with -g, install its debug symbols, or "
			  "set PROFRUN_DEBUGINFOD=1");
	caveat_on_names(job);
	return true;
}

/* A headline for something that was not measured is dropped with it. */
static json_object *build_summary(const struct job *job)
{
	const struct results *results = job->results;
	json_object *summary = ledger_summary(job->capture);
	json_set(summary, "metrics", json_object_get(results->metrics));
	for (size_t i = 0; i < results->set_count; i++) {
		const profrun_set *set = results->sets[i];
		json_set(json_get(summary, shape_keys[set->shape]), set->name, set->entry);
	}
	for (size_t i = 0; i < results->headline.count; i++) {
		const char *name = results->headline.items[i];
		bool exists = json_get(results->metrics, name);
		for (size_t shape = 0; shape < SHAPE_COUNT; shape++)
			exists = exists || json_get(json_get(summary, shape_keys[shape]), name);
		if (exists)
			json_push(json_get(summary, "headline"), json_string(name));
	}
	return summary;
}

void results_store(struct job *job)
{
	signal(SIGXFSZ, SIG_IGN); /* a size limit is an error to report, and not the lane's crash */
	AUTO_ERROR struct error error = { 0 };
	if (!store_profiles(job, &error) ||
	    !ledger_store_summary(job->capture, build_summary(job), &error)) {
		job_record(job, LEDGER_STORE_ERROR, NULL, error.message, 0);
		return;
	}
	JSON_EACH_MEMBER(metric, job->results->metrics) {
		double value = json_get_number(JSON_VALUE(metric), "value");
		int64_t bits;
		memcpy(&bits, &value, sizeof bits);
		job_record(job, LEDGER_METRIC, JSON_KEY(metric), NULL, bits);
	}
	job_record(job, LEDGER_SUMMARY_STORED, NULL, NULL, 0);
}
