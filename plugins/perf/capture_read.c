#include <string.h>
#include <zlib.h>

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

static bool read_line(struct reader *reader, const json_object *line)
{
	struct capture_execution *execution = reader->open;
	if (!execution)
		return read_header(reader, line);
	if (json_get(line, "stack"))
		return read_stack(reader, line);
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

static bool read_lines(struct reader *reader, gzFile file, const char *path)
{
	AUTO_FREE char *text = xmalloc(CAPTURE_LINE_LIMIT);
	for (size_t number = 1; gzgets(file, text, CAPTURE_LINE_LIMIT); number++) {
		size_t length = strlen(text);
		if (number == 1 && str_starts(text, "PERFILE"))
			return error_set(reader->error,
					 "%s is a file of `perf record`, which this lane does not "
					 "read. Record the command with `profrun -l perf`",
					 path);
		if (length == CAPTURE_LINE_LIMIT - 1)
			return error_set(reader->error, "%s:%zu: the line is longer than 1 MiB",
					 path, number);
		if (gztell(file) > CAPTURE_BYTES_LIMIT)
			return error_set(reader->error, "%s: it holds more than 1 GiB", path);
		if (length && strspn(text, " \t\r\n") == length)
			continue;
		AUTO_JSON json_object *line = json_parse(text, length, path, number, reader->error);
		if (!line && gzeof(file) && (reader->open || reader->capture->count)) {
			error_clear(reader->error);
			reader->capture->cut = true;
			break;
		}
		if (!line)
			return false;
		if (!read_line(reader, line))
			return error_set(reader->error, "%s:%zu: %s", path, number,
					 reader->error->message);
	}
	int status;
	const char *message = gzerror(file, &status);
	reader->capture->cut |= status == Z_BUF_ERROR;
	return status == Z_OK || status == Z_BUF_ERROR || error_set(reader->error, "%s", message);
}

bool capture_read(struct capture *capture, const char *path, struct error *error)
{
	gzFile file = gzopen(path, "rbe");
	if (!file)
		return error_errno(error, "cannot read %s", path);
	struct reader reader = { .capture = capture, .error = error };
	bool read = read_lines(&reader, file, path);
	gzclose(file);
	if (reader.open) {
		capture_execution_free(reader.open);
		capture->count--;
		capture->cut = true;
	}
	return read && (capture->count || error_set(error, "%s holds no whole execution", path));
}
