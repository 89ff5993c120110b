#include "core/record/profile.h"

#include <string.h>
#include <sys/stat.h>

#include "core/record/stored_run.h"
#include "lib/base/huge_pages.h"

enum { SAFE_DIGITS = 18, ENDING_LIMIT = 4096 };

struct numbers {
	int64_t *items;
	size_t count, capacity;
};

struct reader {
	struct profile *profile;
	struct numbers frames, values; /* of the stack being read */
	uint64_t shared; /* of the stack being read */
	size_t total_depth, frame_capacity; /* of all_frames */
	json_object *endings;
	uint64_t magnitudes[PROFILE_COLUMN_LIMIT]; /* each column's sum, ignoring signs */
};

static void reader_free(struct reader *reader)
{
	free(reader->frames.items);
	free(reader->values.items);
	json_object_put(reader->endings);
}

/* Functions that return text give what is wrong with the line, or NULL. */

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

/* Gives the place for that many more. */
static uint32_t *more_frames(struct reader *reader, size_t count)
{
	struct profile *profile = reader->profile;
	reader->total_depth += count;
	if (reader->total_depth >= reader->frame_capacity) {
		reader->frame_capacity = 2 * reader->total_depth + 1;
		size_t size = sizeof *profile->all_frames;
		profile->all_frames = with_huge_pages(
			xreallocarray(profile->all_frames, reader->frame_capacity, size),
			reader->frame_capacity * size);
	}
	return profile->all_frames + reader->total_depth - count;
}

static const char *add_frames(struct reader *reader, struct profile_stack *stack)
{
	const struct profile *profile = reader->profile;
	const struct numbers *own = &reader->frames;
	if (reader->shared > (stack > profile->stacks ? stack[-1].depth : 0))
		return "a stack shares more frames than the one before it has";
	stack->depth = own->count + reader->shared;
	if (stack->depth > PROFILE_DEPTH_LIMIT ||
	    reader->total_depth + stack->depth > PROFILE_TOTAL_DEPTH_LIMIT)
		return "a stack may have 2^20 frames, and all together 2^29";
	uint32_t *frames = more_frames(reader, stack->depth);
	for (size_t i = 0; i < own->count; i++) {
		if ((uint64_t)own->items[i] >= profile->frame_count)
			return "a stack names a frame that has not been defined";
		frames[i] = (uint32_t)own->items[i];
	}
	memcpy(frames + own->count, frames - reader->shared, reader->shared * sizeof *frames);
	return NULL;
}

static const char *add_stack(struct reader *reader, const json_object *rest)
{
	const struct numbers *values = &reader->values;
	struct profile *profile = reader->profile;
	struct profile_stack *stack = ARRAY_ADD(profile->stacks, profile->stack_count);
	const char *fault = add_frames(reader, stack);
	if (fault)
		return fault;
	if (values->count != profile->column_count)
		return "a stack needs one value for each column";
	size_t row = profile->stack_count - 1;
	profile->all_values = array_grow(profile->all_values, row, values->count * sizeof(int64_t));
	for (size_t i = 0; i < values->count; i++) {
		int64_t value = profile->all_values[row * values->count + i] = values->items[i];
		reader->magnitudes[i] += value < 0 ? -(uint64_t)value : (uint64_t)value;
		/* json-c reads anything larger as INT64_MAX. */
		if (reader->magnitudes[i] >= INT64_MAX)
			return "a column's total does not fit in 63 bits";
	}
	stack->truncated = json_get_bool(rest, "truncated");
	JSON_EACH_MEMBER(label, json_get(rest, "labels"))
		if (json_as_string(JSON_VALUE(label)))
			pairs_set(&stack->labels, JSON_KEY(label),
				  json_as_string(JSON_VALUE(label)));
	return NULL;
}

static void numbers_add(struct numbers *numbers, int64_t number)
{
	if (numbers->count == numbers->capacity) {
		numbers->capacity = 2 * numbers->capacity + 64;
		numbers->items = xreallocarray(numbers->items, numbers->capacity, sizeof number);
	}
	numbers->items[numbers->count++] = number;
}

static bool copy_numbers(struct numbers *numbers, json_object *array)
{
	numbers->count = 0;
	JSON_EACH(item, array) {
		if (!json_object_is_type(item, json_type_int))
			return false;
		numbers_add(numbers, json_object_get_int64(item));
	}
	return true;
}

static const char *read_stack(struct reader *reader, const json_object *row)
{
	if (!json_object_is_type(json_get(row, "stack"), json_type_array))
		return "expected a frame or a stack";
	if (!copy_numbers(&reader->frames, json_get(row, "stack")) ||
	    !copy_numbers(&reader->values, json_get(row, "values")))
		return "a stack's frames and values must be whole numbers";
	int64_t shared = json_get(row, "shared") ? json_get_int(row, "shared", -1) : 0;
	if (shared < 0)
		return "a stack's count of shared frames must be a whole number";
	reader->shared = (uint64_t)shared;
	return add_stack(reader, row);
}

/* Gives what follows the number, or NULL if there is none. */
static const char *scan_number(int64_t *number, const char *at)
{
	const char *start = at;
	int64_t value = 0;
	for (; *at >= '0' && *at <= '9' && at - start < SAFE_DIGITS; at++)
		value = value * 10 + (*at - '0');
	*number = value;
	return at == start || (*start == '0' && at > start + 1) ? NULL : at;
}

/* Reads `opening` and then "1,2,3]". Gives what follows, or NULL at anything else. */
static const char *scan_numbers(struct numbers *numbers, const char *at, const char *opening)
{
	if (!at || !str_starts(at, opening))
		return NULL;
	numbers->count = 0;
	for (at += strlen(opening);; at++) {
		int64_t number;
		if (!(at = scan_number(&number, at)))
			return NULL;
		numbers_add(numbers, number);
		if (*at != ',')
			return *at == ']' ? at + 1 : NULL;
	}
}

/* The members after the values. Few endings are distinct, so each is parsed once. Borrowed. */
static json_object *parse_ending(struct reader *reader, const char *ending)
{
	json_object *rest = json_get(reader->endings, ending);
	if (rest || !(str_equal(ending, "}") || str_starts(ending, ",\"")) ||
	    json_object_object_length(reader->endings) >= ENDING_LIMIT)
		return rest;
	AUTO_FREE char *text = xasprintf("{%s", ending + (*ending == ','));
	rest = json_parse(text, strlen(text), "", 1, NULL);
	if (json_object_object_get_ex(rest, "stack", NULL) ||
	    json_object_object_get_ex(rest, "shared", NULL) ||
	    json_object_object_get_ex(rest, "values", NULL) || json_get(rest, "frame")) {
		json_object_put(rest);
		return NULL;
	}
	json_object_object_add(reader->endings, ending, rest);
	return rest;
}

/* Stack lines are most of a file, and json-c allocates for every number. This reads them as
 * profrun writes them, and gives their other members; NULL leaves the line to json-c. */
static json_object *scan_stack(struct reader *reader, const struct lines *lines)
{
	static const char shared_opening[] = ",\"shared\":";
	const char *at = scan_numbers(&reader->frames, lines->line, "{\"stack\":[");
	int64_t shared = 0;
	if (at && str_starts(at, shared_opening))
		at = scan_number(&shared, at + strlen(shared_opening));
	reader->shared = (uint64_t)shared;
	at = scan_numbers(&reader->values, at, ",\"values\":[");
	return at && at + strlen(at) == lines->line + lines->length ? parse_ending(reader, at)
								    : NULL;
}

static bool read_line(struct reader *reader, const struct lines *lines, struct error *error)
{
	bool is_header = reader->profile->column_count == 0;
	json_object *rest = is_header ? NULL : scan_stack(reader, lines);
	AUTO_JSON json_object *row =
		rest ? NULL
		     : json_parse(lines->line, lines->length, lines->path, lines->number, error);
	if ((!rest && !row) ||
	    (is_header && !record_check_schema(row, SCHEMA_PROFILE, lines->path, error)))
		return false;
	const char *fault;
	if (rest)
		fault = add_stack(reader, rest);
	else if (is_header)
		fault = read_columns(reader->profile, row);
	else if (json_get(row, "frame"))
		fault = read_frame(reader->profile, row);
	else
		fault = read_stack(reader, row);
	return !fault || error_set(error, "%s:%zu: %s", lines->path, lines->number, fault);
}

/* Only now, when nothing moves any more. */
static struct profile *place_stacks(struct profile *profile)
{
	uint32_t *frames = profile->all_frames;
	for (size_t i = 0; i < profile->stack_count; i++) {
		profile->stacks[i].frames = frames;
		profile->stacks[i].values = profile->all_values + i * profile->column_count;
		frames += profile->stacks[i].depth;
	}
	return profile;
}

struct profile *profile_read(const char *path, struct error *error)
{
	AUTO_PROFILE struct profile *profile = xcalloc(1, sizeof *profile);
	CLEANUP(reader_free)
	struct reader reader = { .profile = profile, .endings = json_object_new_object() };
	AUTO_ERROR struct error cause = { 0 };
	AUTO_LINES struct lines lines = { 0 };
	bool more = lines_open(&lines, path, PROFILE_LINE_LIMIT, &cause);
	while (more && lines_next(&lines, &cause))
		more = lines.length == 0 || read_line(&reader, &lines, &cause);
	if (!cause.message && profile->column_count == 0)
		error_format(&cause, "%s: not a profile: it is empty", path);
	if (!cause.message)
		return place_stacks(STEAL(profile));
	error_format(error, "%s", cause.message);
	return NULL;
}

char *profile_stored_path(const char *run_directory, const json_object *entry, struct error *error)
{
	AUTO_FREE char *path = stored_path(run_directory, json_get_string(entry, "path"), error);
	long long written = json_get_int(entry, "size_bytes", 0);
	struct stat status;
	if (!path || stat(path, &status) != 0 || status.st_size >= written)
		return STEAL(path);
	error_format(error, "%s: it is cut short, at %lld of %lld bytes", path,
		     (long long)status.st_size, written);
	return NULL;
}

struct profile *profile_read_stored(const char *run_directory, const json_object *entry,
				    struct error *error)
{
	AUTO_FREE char *path = profile_stored_path(run_directory, entry, error);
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
	for (size_t i = 0; i < profile->stack_count; i++)
		pairs_free(&profile->stacks[i].labels);
	free(profile->all_frames);
	free(profile->all_values);
	free(profile->columns);
	free(profile->frames);
	free(profile->stacks);
	free(profile);
}
