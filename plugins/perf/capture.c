/* Writes and frees captures; capture_read.c reads them. */
#include "plugins/perf/capture.h"

#include <errno.h>
#include <inttypes.h>
#include <zlib.h>

#include "lib/base/clock.h"
#include "lib/base/json.h"
#include "plugins/perf/capture_fields.h"

static void put_fields(gzFile file, const void *item, const struct capture_field *fields)
{
	for (; fields->name; fields++)
		gzprintf(file, ",\"%s\":%" PRId64, fields->name,
			 *(const int64_t *)((const char *)item + fields->offset));
}

/* `opening` holds the key, and what comes before it. */
static void put_text(gzFile file, const char *opening, const char *text)
{
	if (!text)
		return;
	AUTO_JSON json_object *quoted = json_string(text);
	gzputs(file, opening);
	gzputs(file, json_line(quoted));
}

static void put_flag(gzFile file, const char *name, bool value)
{
	if (value)
		gzprintf(file, ",\"%s\":true", name);
}

static void put_header(gzFile file, const struct capture_execution *execution)
{
	put_text(file, "{\"schema\":", CAPTURE_SCHEMA);
	put_text(file, ",\"event\":", execution->event);
	put_text(file, ",\"failure\":", execution->failure);
	put_flag(file, "timer", execution->timer);
	put_flag(file, "kernel", execution->kernel);
	put_flag(file, "switches", execution->switches);
	put_flag(file, "switched_often", execution->switched_often);
	put_fields(file, execution, execution_fields);
	gzputs(file, "}\n");
}

static void put_stack(gzFile file, const struct capture_stack *stack)
{
	gzputs(file, "{\"stack\":");
	for (size_t i = 0; i < stack->depth; i++)
		gzprintf(file, "%c%" PRIu32, i ? ',' : '[', stack->sites[i]);
	gzputs(file, "]");
	put_fields(file, stack, stack_fields);
	put_text(file, ",\"cut\":", stack_end_names[stack->end]);
	put_flag(file, "guessed", stack->guessed);
	gzputs(file, "}\n");
}

/* Three numbers for each: the time since the one before, the duration, and the stack. */
static void put_timed(gzFile file, const struct capture_execution *execution)
{
	enum { SAMPLES_PER_LINE = 10000 };
	int64_t before_us = 0;
	for (size_t i = 0; i < execution->timed_count; i++) {
		const struct capture_timed *timed = &execution->timed[i];
		int64_t us = timed->time_ns / NS_PER_US;
		int64_t gap_us = us > before_us ? us - before_us : 0;
		bool ends_line = (i + 1) % SAMPLES_PER_LINE == 0 || i + 1 == execution->timed_count;
		gzprintf(file, "%s%" PRId64 ",%" PRId64 ",%zu%s",
			 i % SAMPLES_PER_LINE ? "," : "{\"timed\":[", gap_us,
			 (timed->duration_ns + NS_PER_US / 2) / NS_PER_US, timed->stack,
			 ends_line ? "]}\n" : "");
		before_us += gap_us;
	}
}

static void put_execution(gzFile file, const struct capture_execution *execution)
{
	put_header(file, execution);
	for (size_t i = 0; i < execution->module_count; i++) {
		put_text(file, "{\"path\":", execution->modules[i].path);
		put_text(file, ",\"build_id\":", execution->modules[i].build_id);
		gzputs(file, "}\n");
	}
	for (size_t i = 0; i < execution->site_count; i++) {
		const struct capture_site *site = &execution->sites[i];
		gzprintf(file, "{\"module\":%" PRId64 ",\"offset\":%" PRIu64, site->module,
			 site->offset);
		put_text(file, ",\"function\":", site->function);
		gzputs(file, "}\n");
	}
	for (size_t i = 0; i < execution->thread_count; i++) {
		put_text(file, "{\"name\":", execution->threads[i].name);
		put_text(file, ",\"program\":", execution->threads[i].program);
		put_fields(file, &execution->threads[i], thread_fields);
		gzputs(file, "}\n");
	}
	for (size_t i = 0; i < execution->stack_count; i++)
		put_stack(file, &execution->stacks[i]);
	put_timed(file, execution);
	gzputs(file, "{\"end\":true}\n");
}

bool capture_append(const char *path, const struct capture_execution *execution,
		    struct error *error)
{
	gzFile file = gzopen(path, "abe");
	if (!file)
		return error_errno(error, "cannot write %s", path);
	put_execution(file, execution);
	int status;
	gzerror(file, &status);
	return (gzclose(file) == Z_OK && status == Z_OK) ||
	       error_errno(error, "cannot write %s", path);
}

void capture_execution_free(struct capture_execution *execution)
{
	for (size_t i = 0; i < execution->module_count; i++) {
		free(execution->modules[i].path);
		free(execution->modules[i].build_id);
	}
	for (size_t i = 0; i < execution->site_count; i++)
		free(execution->sites[i].function);
	for (size_t i = 0; i < execution->thread_count; i++) {
		free(execution->threads[i].name);
		free(execution->threads[i].program);
	}
	for (size_t i = 0; i < execution->stack_count; i++)
		free(execution->stacks[i].sites);
	free(execution->modules);
	free(execution->sites);
	free(execution->threads);
	free(execution->stacks);
	free(execution->timed);
	free(execution->event);
	free(execution->failure);
}

void capture_free(struct capture *capture)
{
	for (size_t i = 0; i < capture->count; i++)
		capture_execution_free(&capture->executions[i]);
	free(capture->executions);
}
