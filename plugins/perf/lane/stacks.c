/* The profile, its tables and the timeline. A place is a site with its names. Sites that read the
 * same, such as the instructions of one line, share a place, which keeps the profile small. */
#include <inttypes.h>
#include <math.h>

#include "lib/base/file.h"
#include "plugins/perf/lane/summary.h"

enum { INLINE_LIMIT = 64 };

/* A function, or a line of one. The strings are the host's. */
struct tally {
	char *key;
	struct profrun_frame frame;
	int64_t self, total, samples;
	const struct capture_stack *last_counted; /* so that recursion counts once */
	UT_hash_handle hh;
};

struct place {
	char *key;
	struct profrun_frame frame;
	struct tally *line; /* NULL if unknown */
	UT_hash_handle hh;
	size_t function_count;
	struct tally *functions[]; /* innermost first */
};

struct writer {
	const struct summary *summary;
	profrun_set *profile, *timeline;
	int64_t timed_count;
	size_t samples_column;
	struct place *places;
	struct tally *functions, *lines;
	struct profrun_frame *frames;
	int64_t remainder; /* of dividing by the executions, carried so that the sum stays exact */
};

static const char *or_empty(const char *text)
{
	return text ? text : "";
}

static struct tally *tally_for(struct tally **table, const struct profrun_frame *frame,
			       bool by_line)
{
	AUTO_FREE char *key =
		xasprintf("%s\n%s\n%s\n%" PRIu32, frame->function, or_empty(frame->module),
			  by_line ? frame->file : "", by_line ? frame->line : 0);
	struct tally *tally;
	HASH_FIND_STR(*table, key, tally);
	if (!tally) {
		tally = xcalloc(1, sizeof *tally);
		tally->key = STEAL(key);
		tally->frame = *frame;
		HASH_ADD_STR(*table, key, tally);
	}
	return tally;
}

static struct place *place_of(struct writer *writer, const struct capture_module *module,
			      const struct capture_site *site)
{
	profrun_job *job = writer->summary->job;
	struct profrun_frame named[INLINE_LIMIT];
	struct profrun_frame frame = { .function = site->function,
				       .module = module->path,
				       .build_id = module->build_id,
				       .offset = module->path[0] == '[' ? 0 : site->offset };
	size_t count = job->resolve(job, &frame, named, INLINE_LIMIT);
	AUTO_TEXT struct text key = { 0 };
	text_addf(&key, "%s\n%s", module->path, or_empty(module->build_id));
	for (size_t i = 0; i < count; i++)
		text_addf(&key, "\n%s\n%s\n%" PRIu32, named[i].function, or_empty(named[i].file),
			  named[i].line);
	struct place *place;
	HASH_FIND_STR(writer->places, key.data, place);
	if (place)
		return place;
	place = xcalloc(1, sizeof *place + count * sizeof *place->functions);
	place->key = text_take(&key);
	place->frame = frame;
	if (named[0].file && named[0].line)
		place->line = tally_for(&writer->lines, &named[0], true);
	for (size_t i = 0; i < count; i++)
		place->functions[place->function_count++] =
			tally_for(&writer->functions, &named[i], false);
	HASH_ADD_STR(writer->places, key, place);
	return place;
}

static void count_self(struct tally *tally, const struct capture_stack *stack)
{
	tally->self += stack->weight;
	tally->samples += stack->samples;
}

static void count_total(const struct place *place, const struct capture_stack *stack)
{
	for (size_t i = 0; i < place->function_count; i++) {
		struct tally *function = place->functions[i];
		if (function->last_counted != stack)
			function->total += stack->weight;
		function->last_counted = stack;
	}
}

static void fill_frames(struct writer *writer, struct place *const *places,
			const struct capture_stack *stack)
{
	for (size_t i = 0; i < stack->depth; i++)
		writer->frames[i] = places[stack->sites[i]]->frame;
	if (stack->end != STACK_ROOT)
		writer->frames[stack->depth - 1].flags |= PROFRUN_TRUNCATED;
}

/* Repeated executions follow one another along the same tracks. */
static void write_timed(struct writer *writer, const struct capture_execution *execution,
			struct place *const *places, struct activity *const *threads)
{
	profrun_job *job = writer->summary->job;
	if (execution->timed_count && !writer->timeline)
		writer->timeline = job->timeline(job, "cpu");
	for (size_t i = 0; i < execution->timed_count; i++) {
		const struct capture_timed *timed = &execution->timed[i];
		const struct capture_stack *stack = &execution->stacks[timed->stack];
		struct activity *thread = threads[stack->thread];
		if (!thread->has_track)
			thread->track = job->track(
				writer->timeline,
				&(struct profrun_track){
					thread->pid, thread->tid, thread->process, thread->thread,
					thread->follows_exec ? thread->process : NULL });
		thread->has_track = true;
		fill_frames(writer, places, stack);
		job->timed_sample(writer->timeline, thread->track, timed->time_ns,
				  timed->duration_ns, writer->frames, stack->depth);
	}
	writer->timed_count += (int64_t)execution->timed_count;
}

static void write_stack(struct writer *writer, struct place *const *places,
			const struct capture_stack *stack)
{
	const struct place *leaf = places[stack->sites[0]];
	count_self(leaf->functions[0], stack);
	if (leaf->line)
		count_self(leaf->line, stack);
	for (size_t i = 0; i < stack->depth; i++)
		count_total(places[stack->sites[i]], stack);
	fill_frames(writer, places, stack);

	int64_t executions = writer->summary->capture->count;
	int64_t weight = stack->weight + writer->remainder;
	writer->remainder = weight % executions;
	int64_t values[2];
	values[writer->samples_column] = stack->samples;
	values[!writer->samples_column] = weight / executions;
	writer->summary->job->sample(writer->profile, writer->frames, stack->depth, values,
				     COUNT_OF(values));
}

static void write_execution(struct writer *writer, const struct capture_execution *execution,
			    struct activity *const *threads)
{
	profrun_job *job = writer->summary->job;
	AUTO_FREE struct place **places = xcalloc(execution->site_count, sizeof *places);
	for (size_t i = 0; i < execution->site_count; i++) {
		const struct capture_site *site = &execution->sites[i];
		places[i] = place_of(writer, &execution->modules[site->module], site);
	}
	for (size_t i = 0; i < execution->stack_count; i++) {
		const struct capture_stack *stack = &execution->stacks[i];
		job->label(writer->profile, "process", threads[stack->thread]->process);
		job->label(writer->profile, "thread", threads[stack->thread]->thread);
		write_stack(writer, places, stack);
	}
	write_timed(writer, execution, places, threads);
}

static int most_self_first(const struct tally *a, const struct tally *b)
{
	if (a->self != b->self)
		return a->self < b->self ? 1 : -1;
	return (a->total < b->total) - (a->total > b->total);
}

static int most_total_first(const struct tally *a, const struct tally *b)
{
	return (a->total < b->total) - (a->total > b->total);
}

static struct profrun_cell per_execution(const struct summary *summary, int64_t weight)
{
	return (struct profrun_cell){ .number = round(weight / summary->executions) };
}

static struct profrun_cell share(const struct summary *summary, int64_t weight)
{
	return (struct profrun_cell){ .number = (double)weight / summary->weight };
}

static void write_functions(const struct summary *summary, const char *name,
			    const struct tally *row)
{
	profrun_job *job = summary->job;
	bool is_time = event_is_clock(&summary->event);
	const struct profrun_column columns[] = {
		{ "function" },
		{ "module" },
		{ is_time ? "self_ns" : "self", summary->value.unit, PROFRUN_LOWER },
		{ "self_share", "ratio" },
		{ is_time ? "total_ns" : "total", summary->value.unit, PROFRUN_LOWER },
		{ "total_share", "ratio" },
		{ "samples", "count" },
		{ NULL },
	};
	profrun_set *table = job->table(job, name, columns);
	for (int64_t room = job->number(job, "top"); row && row->total && room-- > 0;
	     row = row->hh.next) {
		const struct profrun_cell cells[] = {
			{ row->frame.function },
			{ path_base(or_empty(row->frame.module)) },
			per_execution(summary, row->self),
			share(summary, row->self),
			per_execution(summary, row->total),
			share(summary, row->total),
			{ .number = row->samples },
		};
		job->row(table, cells, COUNT_OF(cells));
	}
}

static void write_lines(const struct summary *summary, const struct tally *row)
{
	profrun_job *job = summary->job;
	const struct profrun_column columns[] = {
		{ "line" },	      { "function" },	      summary->value,
		{ "share", "ratio" }, { "samples", "count" }, { NULL },
	};
	profrun_set *table = job->table(job, "lines", columns);
	for (int64_t room = job->number(job, "top"); row && row->self && room-- > 0;
	     row = row->hh.next) {
		AUTO_FREE char *line = xasprintf("%s:%" PRIu32, row->frame.file, row->frame.line);
		const struct profrun_cell cells[] = {
			{ line },
			{ row->frame.function },
			per_execution(summary, row->self),
			share(summary, row->self),
			{ .number = row->samples },
		};
		job->row(table, cells, COUNT_OF(cells));
	}
}

static void tallies_free(struct tally *table)
{
	struct tally *tally = table;
	HASH_CLEAR(hh, table);
	for (struct tally *next; tally; tally = next) {
		next = tally->hh.next;
		free(tally->key);
		free(tally);
	}
}

static void writer_free(struct writer *writer)
{
	struct place *place = writer->places;
	HASH_CLEAR(hh, writer->places);
	for (struct place *next; place; place = next) {
		next = place->hh.next;
		free(place->key);
		free(place);
	}
	tallies_free(writer->functions);
	tallies_free(writer->lines);
	free(writer->frames);
}

void summary_write_stacks(const struct summary *summary, const struct threads *threads)
{
	profrun_job *job = summary->job;
	/* Views rank by the first column. */
	CLEANUP(writer_free)
	struct writer writer = { summary, .samples_column = summary->has_uneven_weights };
	struct profrun_column columns[3] = { 0 };
	columns[writer.samples_column] = (struct profrun_column){ "samples", "count" };
	columns[!writer.samples_column] = summary->value;
	writer.profile = job->profile(job, "cpu", columns);
	writer.frames = xcalloc(UNWIND_DEPTH_LIMIT, sizeof *writer.frames);
	for (size_t i = 0; i < summary->capture->count; i++)
		write_execution(&writer, &summary->capture->executions[i], threads->of[i]);
	job->headline(job, "cpu");
	if (writer.timeline && writer.timed_count < summary->samples)
		job->thinned(writer.timeline, summary->samples - writer.timed_count, 0);

	HASH_SORT(writer.functions, most_self_first);
	write_functions(summary, "functions", writer.functions);
	HASH_SORT(writer.functions, most_total_first);
	write_functions(summary, "functions_by_total", writer.functions);
	HASH_SORT(writer.lines, most_self_first);
	write_lines(summary, writer.lines);
}
