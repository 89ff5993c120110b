#include <string.h>

#include "lib/base/clock.h"
#include "lib/base/compressed.h"
#include "lib/base/json.h"
#include "lib/base/text.h"
#include "lib/perfevent/names.h"
#include "plugins/perf/capture_fields.h"

struct reader {
	struct capture *capture;
	struct capture_execution *open; /* NULL between executions */
	int64_t sum; /* of all counts in the file: while it fits, so does any sum of them */
	struct error *error;
};

static bool read_fields(struct reader *reader, const json_object *line, void *item,
			const struct capture_field *fields)
{
	for (; fields->name; fields++) {
		int64_t value = json_get_int(line, fields->name, -1);
		if (fields->is_optional && !json_get(line, fields->name))
			continue;
		if (value < 0)
			return error_set(reader->error, "'%s' must be a whole number, 0 or more",
					 fields->name);
		if (__builtin_add_overflow(reader->sum, value, &reader->sum))
			return error_set(reader->error, "'%s' is too large", fields->name);
		*(int64_t *)((char *)item + fields->offset) = value;
	}
	return true;
}

static bool check_index(struct reader *reader, const char *what, int64_t index, size_t count)
{
	return (uint64_t)index < count ||
	       error_set(reader->error, "this refers to a %s that no earlier line defines", what);
}

static bool read_header(struct reader *reader, const json_object *line)
{
	struct capture *capture = reader->capture;
	struct event event;
	if (!str_equal(json_get_string(line, "schema"), CAPTURE_SCHEMA))
		return error_set(reader->error, "expected a line with the schema " CAPTURE_SCHEMA);
	if (!event_find(json_get_string_or(line, "event", ""), &event, reader->error))
		return false;
	if (capture->count && !str_equal(event.name, capture->executions[0].event))
		return error_set(reader->error, "this execution sampled %s, but the first %s",
				 event.name, capture->executions[0].event);
	reader->open = ARRAY_ADD(capture->executions, capture->count);
	*reader->open = (struct capture_execution){
		.event = xstrdup(event.name),
		.failure = xstrdup(json_get_string(line, "failure")),
		.timer = json_get_bool(line, "timer"),
		.kernel = json_get_bool(line, "kernel"),
		.switches = json_get_bool(line, "switches"),
		.switched_often = json_get_bool(line, "switched_often"),
	};
	return read_fields(reader, line, reader->open, execution_fields);
}

static bool read_site(struct reader *reader, const json_object *line)
{
	struct capture_site *site = ARRAY_ADD(reader->open->sites, reader->open->site_count);
	json_object *offset = json_get(line, "offset");
	if (json_get_int(line, "offset", -1) < 0)
		return error_set(reader->error, "'offset' must be a whole number, 0 or more");
	*site = (struct capture_site){ .module = json_get_int(line, "module", -1),
				       .offset = json_object_get_uint64(offset),
				       .function = xstrdup(json_get_string(line, "function")) };
	return check_index(reader, "module", site->module, reader->open->module_count);
}

static bool read_stack(struct reader *reader, const json_object *line)
{
	struct capture_execution *execution = reader->open;
	json_object *sites = json_get(line, "stack");
	size_t depth = json_length(sites);
	if (depth == 0 || depth > UNWIND_DEPTH_LIMIT)
		return error_set(reader->error, "a stack must list 1 to %d sites",
				 UNWIND_DEPTH_LIMIT);
	struct capture_stack *stack = ARRAY_ADD(execution->stacks, execution->stack_count);
	stack->sites = xcalloc(depth, sizeof *stack->sites);
	JSON_EACH(site, sites) {
		int64_t index =
			json_object_is_type(site, json_type_int) ? json_object_get_int64(site) : -1;
		if (!check_index(reader, "site", index, execution->site_count))
			return false;
		stack->sites[stack->depth++] = index;
	}
	const char *cut = json_get_string(line, "cut");
	while (stack->end < STACK_NO_RULE && !str_equal(cut, stack_end_names[stack->end]))
		stack->end++;
	stack->guessed = json_get_bool(line, "guessed");
	return read_fields(reader, line, stack, stack_fields) &&
	       check_index(reader, "thread", stack->thread, execution->thread_count);
}

static bool read_timed(struct reader *reader, json_object *numbers)
{
	enum { GAP, DURATION, STACK, COUNT };
	const int64_t limit_us = (INT64_C(1) << 61) / NS_PER_US;
	struct capture_execution *execution = reader->open;
	int64_t values[COUNT];
	size_t count = 0;
	JSON_EACH(number, numbers) {
		int64_t value = json_object_get_int64(number);
		if (!json_object_is_type(number, json_type_int) || value < 0 || value > limit_us)
			return error_set(reader->error,
					 "'timed' must hold whole numbers, 0 or more");
		values[count++ % COUNT] = value;
		if (count % COUNT)
			continue;
		int64_t time_us = values[GAP];
		if (execution->timed_count)
			time_us += execution->timed[execution->timed_count - 1].time_ns / NS_PER_US;
		if (time_us > limit_us)
			return error_set(reader->error, "a sample's time is too large");
		if (!check_index(reader, "stack", values[STACK], execution->stack_count))
			return false;
		*ARRAY_ADD(execution->timed, execution->timed_count) =
			(struct capture_timed){ time_us * NS_PER_US, values[DURATION] * NS_PER_US,
						(size_t)values[STACK] };
	}
	return count % COUNT == 0 ||
	       error_set(reader->error, "'timed' must hold three numbers for each sample");
}

static bool read_line(struct reader *reader, const json_object *line)
{
	struct capture_execution *execution = reader->open;
	if (!execution)
		return read_header(reader, line);
	if (json_get(line, "stack"))
		return read_stack(reader, line);
	if (json_get(line, "timed"))
		return read_timed(reader, json_get(line, "timed"));
	if (json_get(line, "module"))
		return read_site(reader, line);
	if (json_get_string(line, "path")) {
		struct capture_module *module =
			ARRAY_ADD(execution->modules, execution->module_count);
		module->path = xstrdup(json_get_string(line, "path"));
		module->build_id = xstrdup(json_get_string(line, "build_id"));
		return true;
	}
	if (json_get_string(line, "name")) {
		struct capture_thread *thread =
			ARRAY_ADD(execution->threads, execution->thread_count);
		thread->name = xstrdup(json_get_string(line, "name"));
		thread->program = xstrdup(json_get_string_or(line, "program", thread->name));
		return read_fields(reader, line, thread, thread_fields);
	}
	if (!json_get_bool(line, "end"))
		return error_set(reader->error, "expected a module, site, thread, stack or end");
	reader->open = NULL;
	return true;
}

static bool read_lines(struct reader *reader, struct lines *lines)
{
	struct error *error = reader->error;
	while (lines_next(lines, error)) {
		if (lines->number == 1 && str_starts(lines->line, "PERFILE"))
			return error_set(error,
					 "%s is a compressed recording of `perf record`: unpack it",
					 lines->path);
		if (strspn(lines->line, " \t") == lines->length)
			continue;
		AUTO_JSON json_object *line =
			json_parse(lines->line, lines->length, lines->path, lines->number, error);
		if (!line && lines->cut && (reader->open || reader->capture->count)) {
			error_clear(error);
			reader->capture->cut = true;
			return true;
		}
		if (!line)
			return false;
		if (!read_line(reader, line))
			return error_set(error, "%s:%zu: %s", lines->path, lines->number,
					 error->message);
	}
	reader->capture->cut |= decompressor_is_cut(lines->source);
	return !error->message;
}

bool capture_read(struct capture *capture, const char *path, struct error *error)
{
	AUTO_LINES struct lines lines = { 0 };
	struct reader reader = { .capture = capture, .error = error };
	bool read = lines_open_compressed(&lines, path, CAPTURE_LINE_LIMIT, error) &&
		    lines_limit_size(&lines, CAPTURE_BYTES_LIMIT, error) &&
		    read_lines(&reader, &lines);
	if (reader.open) {
		capture_execution_free(reader.open);
		capture->count--;
		capture->cut = true;
	}
	return read && (capture->count || error_set(error, "%s holds no whole execution", path));
}
