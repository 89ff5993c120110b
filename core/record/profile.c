#include "core/record/profile.h"

#include <string.h>

#include "core/record/codec.h"
#include "core/record/stored_run.h"
#include "lib/base/huge_pages.h"
#include "lib/heap/site.h"

enum { SAFE_DIGITS = 18, ENDING_LIMIT = 4096, LEAF_DEPTH = 2, RECENT_LEAF_BITS = 14 };

struct numbers {
	int64_t *items;
	size_t count, capacity;
};

struct recent_leaf {
	uint64_t frames; /* each plus one, so 0 while it is unused */
	size_t stack;
};

struct ending {
	struct text text;
	json_object *members; /* or NULL */
};

struct reader {
	struct profile *profile;
	struct numbers frames, values; /* of the stack being read */
	uint64_t shared; /* of the stack being read */
	struct numbers path; /* the latest stack's frames, outermost first */
	size_t total_depth;
	size_t frames_kept, frame_capacity; /* of all_frames */
	struct recent_leaf *recent_leaves; /* NULL to keep whole stacks */
	stack_visitor *visit; /* NULL to keep the stacks */
	void *context;
	bool by_site; /* it holds allocations */
	bool *is_runtime; /* by frame, as far as it was needed */
	size_t runtime_count;
	json_object *endings;
	struct ending last_ending; /* most stacks end as the one before */
	uint64_t magnitudes[PROFILE_COLUMN_LIMIT]; /* each column's sum, ignoring signs */
};

static void reader_free(struct reader *reader)
{
	free(reader->frames.items);
	free(reader->values.items);
	free(reader->path.items);
	free(reader->recent_leaves);
	free(reader->is_runtime);
	json_object_put(reader->endings);
	text_free(&reader->last_ending.text);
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
			.partial = json_get_bool(column, "partial"),
			.upper_bound = json_get_bool(column, "upper_bound"),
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
	*ARRAY_ADD(profile->frames, profile->frame_count) = profile_frame_from_json(row);
	return NULL;
}

static inline void numbers_add(struct numbers *numbers, int64_t number)
{
	if (numbers->count == numbers->capacity) {
		numbers->capacity = 2 * numbers->capacity + 64;
		numbers->items = xreallocarray(numbers->items, numbers->capacity, sizeof number);
	}
	numbers->items[numbers->count++] = number;
}

static const char *follow_path(struct reader *reader)
{
	const struct numbers *own = &reader->frames;
	if (reader->shared > reader->path.count)
		return "a stack shares more frames than the one before it has";
	size_t depth = own->count + reader->shared;
	reader->total_depth += depth;
	if (depth > PROFILE_DEPTH_LIMIT)
		return "a stack may have 2^20 frames";
	if (!reader->recent_leaves && reader->total_depth > PROFILE_TOTAL_DEPTH_LIMIT)
		return "the stacks have over 2^29 frames in all; record fewer or shallower ones";
	reader->path.count = reader->shared;
	for (size_t i = own->count; i--;) {
		if ((uint64_t)own->items[i] >= reader->profile->frame_count)
			return "a stack names a frame that has not been defined";
		numbers_add(&reader->path, own->items[i]);
	}
	return NULL;
}

/* A stack with values of 0. Gives where its frames go. */
static uint32_t *new_stack(struct reader *reader, size_t depth)
{
	struct profile *profile = reader->profile;
	if (reader->frames_kept + depth >= reader->frame_capacity) {
		reader->frame_capacity = 2 * (reader->frames_kept + depth) + 1;
		size_t size = sizeof *profile->all_frames;
		profile->all_frames =
			xreallocarray(profile->all_frames, reader->frame_capacity, size);
		with_huge_pages(profile->all_frames, reader->frame_capacity * size);
	}
	reader->frames_kept += depth;
	profile->all_values = array_grow(profile->all_values, profile->stack_count,
					 profile->column_count * sizeof(int64_t));
	ARRAY_ADD(profile->stacks, profile->stack_count)->depth = depth;
	return profile->all_frames + reader->frames_kept - depth;
}

static size_t new_whole_stack(struct reader *reader, const json_object *rest)
{
	size_t number = reader->profile->stack_count, depth = reader->path.count;
	uint32_t *frames = new_stack(reader, depth);
	for (size_t i = 0; i < depth; i++)
		frames[i] = (uint32_t)reader->path.items[depth - 1 - i];
	struct profile_stack *stack = &reader->profile->stacks[number];
	stack->truncated = json_get_bool(rest, "truncated");
	JSON_EACH_MEMBER(label, json_get(rest, "labels"))
		if (json_as_string(JSON_VALUE(label)))
			pairs_set(&stack->labels, JSON_KEY(label),
				  json_as_string(JSON_VALUE(label)));
	return number;
}

static bool holds_allocations(const struct profile *profile)
{
	for (size_t i = 0; i < profile->column_count; i++)
		if (heap_column_has_sites(profile->columns[i].name))
			return true;
	return false;
}

bool profile_frame_is_runtime(const struct profile_frame *frame)
{
	return heap_is_runtime_frame(
		&(struct profrun_frame){ .function = frame->function,
					 .file = frame->file,
					 .module = frame->module,
					 .flags = frame->inlined ? PROFRUN_INLINED : 0 });
}

/* The innermost frames of the path, or of those that are the user's own. Gives how many. */
static size_t take_leaves(struct reader *reader, bool only_own, uint32_t *leaves)
{
	const struct profile *profile = reader->profile;
	for (size_t i = reader->runtime_count; only_own && i < profile->frame_count; i++)
		*ARRAY_ADD(reader->is_runtime, reader->runtime_count) =
			profile_frame_is_runtime(&profile->frames[i]);
	size_t depth = 0;
	for (size_t i = reader->path.count; i-- && depth < LEAF_DEPTH;)
		if (!only_own || !reader->is_runtime[reader->path.items[i]])
			leaves[depth++] = (uint32_t)reader->path.items[i];
	return depth;
}

static size_t find_leaf_stack(struct reader *reader)
{
	uint32_t leaves[LEAF_DEPTH];
	size_t depth = take_leaves(reader, reader->by_site, leaves);
	if (depth == 0)
		depth = take_leaves(reader, false, leaves);
	uint64_t frames = 0;
	for (size_t i = 0; i < depth; i++)
		frames = frames << 32 | (leaves[i] + UINT64_C(1));
	struct recent_leaf *recent = &reader->recent_leaves[frames * UINT64_C(0x9e3779b97f4a7c15) >>
							    (64 - RECENT_LEAF_BITS)];
	if (!frames || recent->frames != frames) {
		*recent = (struct recent_leaf){ frames, reader->profile->stack_count };
		memcpy(new_stack(reader, depth), leaves, depth * sizeof *leaves);
	}
	return recent->stack;
}

static const char *add_stack(struct reader *reader, const json_object *rest)
{
	const struct numbers *values = &reader->values;
	const char *fault = follow_path(reader);
	if (fault)
		return fault;
	if (values->count != reader->profile->column_count)
		return "a stack needs one value for each column";
	for (size_t i = 0; i < values->count; i++) {
		int64_t value = values->items[i];
		reader->magnitudes[i] += value < 0 ? -(uint64_t)value : (uint64_t)value;
		/* json-c reads anything larger as INT64_MAX. */
		if (reader->magnitudes[i] >= INT64_MAX)
			return "a column's total does not fit in 63 bits";
	}
	if (reader->visit) {
		struct streamed_stack stack = { reader->path.items, reader->path.count,
						reader->shared, values->items };
		if (json_object_object_length(rest)) {
			stack.labels = json_get_object(rest, "labels");
			stack.truncated = json_get_bool(rest, "truncated");
		}
		return reader->visit(reader->profile, &stack, reader->context);
	}
	size_t stack =
		reader->recent_leaves ? find_leaf_stack(reader) : new_whole_stack(reader, rest);
	for (size_t i = 0; i < values->count; i++)
		reader->profile->all_values[stack * values->count + i] += values->items[i];
	return NULL;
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
static inline const char *scan_number(int64_t *number, const char *at)
{
	const char *start = at;
	uint64_t value = 0;
	for (unsigned digit; (digit = (unsigned char)*at - (unsigned)'0') <= 9; at++)
		value = value * 10 + digit;
	*number = (int64_t)value;
	return at == start || at - start > SAFE_DIGITS || (*start == '0' && at > start + 1) ? NULL
											    : at;
}

/* Gives what follows the text, or NULL if the line does not go on with it. */
static inline const char *scan_text(const char *at, const char *end, const char *text)
{
	size_t length = strlen(text);
	return at && (size_t)(end - at) >= length && memcmp(at, text, length) == 0 ? at + length
										   : NULL;
}

/* Reads "1,2,3]". Gives what follows, or NULL at anything else. */
static const char *scan_numbers(struct numbers *numbers, const char *at)
{
	numbers->count = 0;
	for (int64_t number; at && (at = scan_number(&number, at)); at++) {
		numbers_add(numbers, number);
		if (*at != ',')
			return *at == ']' ? at + 1 : NULL;
	}
	return NULL;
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
	const char *end = lines->line + lines->length;
	const char *at = scan_numbers(&reader->frames, scan_text(lines->line, end, "{\"stack\":["));
	const char *digits = scan_text(at, end, ",\"shared\":");
	int64_t shared = 0;
	if (digits)
		at = scan_number(&shared, digits);
	reader->shared = (uint64_t)shared;
	if (!(at = scan_numbers(&reader->values, scan_text(at, end, ",\"values\":["))))
		return NULL;
	struct ending *last = &reader->last_ending;
	size_t length = (size_t)(end - at);
	if (last->members && last->text.length == length &&
	    memcmp(last->text.data, at, length) == 0)
		return last->members;
	text_truncate(&last->text, 0);
	text_add_bytes(&last->text, at, length);
	return last->members = strlen(at) == length ? parse_ending(reader, at) : NULL;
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
	if (is_header)
		reader->by_site = holds_allocations(reader->profile);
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

static struct profile *read_file(const char *path, bool leaves_only, stack_visitor *visit,
				 void *context, struct error *error)
{
	AUTO_PROFILE struct profile *profile = xcalloc(1, sizeof *profile);
	CLEANUP(reader_free)
	struct reader reader = { .profile = profile,
				 .visit = visit,
				 .context = context,
				 .endings = json_object_new_object() };
	if (leaves_only)
		reader.recent_leaves = xcalloc(1 << RECENT_LEAF_BITS, sizeof(struct recent_leaf));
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

struct profile *profile_read(const char *path, struct error *error)
{
	return read_file(path, false, NULL, NULL, error);
}

struct profile *profile_read_leaves(const char *path, struct error *error)
{
	return read_file(path, true, NULL, NULL, error);
}

struct profile *profile_stream(const char *path, stack_visitor *visit, void *context,
			       struct error *error)
{
	return read_file(path, false, visit, context, error);
}

struct profile *summary_profile_read(const char *run_directory, const struct summary_profile *entry,
				     struct error *error)
{
	AUTO_FREE char *path = summary_profile_path(run_directory, entry, error);
	return path ? profile_read(path, error) : NULL;
}

char *summary_profile_path(const char *run_directory, const struct summary_profile *entry,
			   struct error *error)
{
	return stored_whole_path(run_directory, entry->path, entry->size_bytes, error);
}

int64_t profile_total(const struct profile *profile, size_t column)
{
	int64_t total = 0;
	for (size_t i = 0; i < profile->stack_count; i++)
		total += profile->stacks[i].values[column];
	return total;
}

bool *profile_runtime_frames(const struct profile *profile)
{
	if (!holds_allocations(profile))
		return NULL;
	bool *is_runtime = xcalloc(profile->frame_count + 1, sizeof *is_runtime);
	for (size_t i = 0; i < profile->frame_count; i++)
		is_runtime[i] = profile_frame_is_runtime(&profile->frames[i]);
	return is_runtime;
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
	for (size_t i = 0; i < profile->frame_count; i++)
		profile_frame_free(&profile->frames[i]);
	for (size_t i = 0; i < profile->stack_count; i++)
		pairs_free(&profile->stacks[i].labels);
	free(profile->all_frames);
	free(profile->all_values);
	free(profile->columns);
	free(profile->frames);
	free(profile->stacks);
	free(profile);
}
