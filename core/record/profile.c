#include "core/record/profile.h"

#include "core/record/stored_run.h"

struct reader {
	struct profile *profile;
	uint64_t magnitudes[PROFILE_COLUMN_LIMIT]; /* each column's sum, ignoring signs */
};

/* The read_ functions give what is wrong with the line, or NULL. */

static const char *read_columns(struct profile *profile, const json_object *header)
{
	json_object *columns = json_get(header, "columns");
	if (json_length(columns) == 0 || json_length(columns) > PROFILE_COLUMN_LIMIT)
		return "a profile needs from 1 to 256 columns";
	JSON_EACH(column, columns) {
		if (!json_get_string(column, "name"))
			return "a column has no name";
		*ARRAY_ADD(profile->columns, profile->column_count) = (struct profile_column){
			.name = xstrdup(json_get_string(column, "name")),
			.unit = xstrdup(json_get_string_or(column, "unit", "count")),
			.better = xstrdup(json_get_string_or(column, "better", "neutral")),
		};
	}
	return NULL;
}

static const char *read_frame(struct profile *profile, const json_object *row)
{
	if (json_get_int(row, "frame", -1) != (int64_t)profile->frame_count)
		return "frames must be numbered in order, from 0";
	if (!json_get_string(row, "function"))
		return "a frame has no function";
	int64_t line = json_get_int(row, "line", 0);
	json_object *offset = json_get(row, "offset");
	*ARRAY_ADD(profile->frames, profile->frame_count) = (struct profile_frame){
		.function = xstrdup(json_get_string(row, "function")),
		.file = xstrdup(json_get_string(row, "file")),
		.module = xstrdup(json_get_string(row, "module")),
		.build_id = xstrdup(json_get_string(row, "build_id")),
		.offset = json_object_is_type(offset, json_type_int)
				  ? json_object_get_uint64(offset)
				  : 0,
		.line = line > 0 && line <= UINT32_MAX ? (uint32_t)line : 0,
		.inlined = json_get_bool(row, "inlined"),
	};
	return NULL;
}

static const char *read_values(struct reader *reader, struct profile_stack *stack,
			       const json_object *values)
{
	size_t count = reader->profile->column_count;
	if (json_length(values) != count)
		return "a stack needs one value for each column";
	stack->values = xcalloc(count, sizeof *stack->values);
	for (size_t i = 0; i < count; i++) {
		json_object *item = json_at(values, i);
		if (!json_object_is_type(item, json_type_int))
			return "a stack's values must be whole numbers";
		int64_t value = stack->values[i] = json_object_get_int64(item);
		reader->magnitudes[i] += value < 0 ? -(uint64_t)value : (uint64_t)value;
		/* json-c reads anything larger as INT64_MAX. */
		if (reader->magnitudes[i] >= INT64_MAX)
			return "a column's total does not fit in 63 bits";
	}
	return NULL;
}

static const char *read_stack(struct reader *reader, const json_object *row)
{
	struct profile *profile = reader->profile;
	json_object *frames = json_get(row, "stack");
	if (!json_object_is_type(frames, json_type_array))
		return "expected a frame or a stack";
	struct profile_stack *stack = ARRAY_ADD(profile->stacks, profile->stack_count);
	stack->truncated = json_get_bool(row, "truncated");
	stack->frames = xcalloc(json_length(frames) + 1, sizeof *stack->frames);
	JSON_EACH(frame, frames) {
		int64_t index = json_object_is_type(frame, json_type_int)
					? json_object_get_int64(frame)
					: -1;
		if (index < 0 || (uint64_t)index >= profile->frame_count)
			return "a stack names a frame that has not been defined";
		stack->frames[stack->depth++] = (uint32_t)index;
	}
	JSON_EACH_MEMBER(label, json_get(row, "labels"))
		if (json_as_string(JSON_VALUE(label)))
			pairs_set(&stack->labels, JSON_KEY(label),
				  json_as_string(JSON_VALUE(label)));
	return read_values(reader, stack, json_get(row, "values"));
}

static bool read_line(struct reader *reader, const struct lines *lines, struct error *error)
{
	AUTO_JSON json_object *row =
		json_parse(lines->line, lines->length, lines->path, lines->number, error);
	bool is_header = reader->profile->column_count == 0;
	if (!row || (is_header && !record_check_schema(row, SCHEMA_PROFILE, lines->path, error)))
		return false;
	const char *fault;
	if (is_header)
		fault = read_columns(reader->profile, row);
	else if (json_get(row, "frame"))
		fault = read_frame(reader->profile, row);
	else
		fault = read_stack(reader, row);
	return !fault || error_set(error, "%s:%zu: %s", lines->path, lines->number, fault);
}

struct profile *profile_read(const char *path, struct error *error)
{
	AUTO_PROFILE struct profile *profile = xcalloc(1, sizeof *profile);
	struct reader reader = { .profile = profile };
	AUTO_ERROR struct error cause = { 0 };
	AUTO_LINES struct lines lines = { 0 };
	bool more = lines_open(&lines, path, PROFILE_LINE_LIMIT, &cause);
	while (more && lines_next(&lines, &cause))
		more = lines.length == 0 || read_line(&reader, &lines, &cause);
	if (!cause.message && profile->column_count == 0)
		error_format(&cause, "%s: not a profile: it is empty", path);
	if (!cause.message)
		return STEAL(profile);
	error_format(error, "%s", cause.message);
	return NULL;
}

struct profile *profile_read_stored(const char *run_directory, const json_object *entry,
				    struct error *error)
{
	AUTO_FREE char *path = stored_path(run_directory, json_get_string(entry, "path"), error);
	return path ? profile_read(path, error) : NULL;
}

int64_t profile_total(const struct profile *profile, size_t column)
{
	int64_t total = 0;
	for (size_t i = 0; i < profile->stack_count; i++)
		total += profile->stacks[i].values[column];
	return total;
}

void profile_free(struct profile *profile)
{
	if (!profile)
		return;
	for (size_t i = 0; i < profile->column_count; i++) {
		free(profile->columns[i].name);
		free(profile->columns[i].unit);
		free(profile->columns[i].better);
	}
	for (size_t i = 0; i < profile->frame_count; i++) {
		free(profile->frames[i].function);
		free(profile->frames[i].file);
		free(profile->frames[i].module);
		free(profile->frames[i].build_id);
	}
	for (size_t i = 0; i < profile->stack_count; i++) {
		free(profile->stacks[i].frames);
		free(profile->stacks[i].values);
		pairs_free(&profile->stacks[i].labels);
	}
	free(profile->columns);
	free(profile->frames);
	free(profile->stacks);
	free(profile);
}
