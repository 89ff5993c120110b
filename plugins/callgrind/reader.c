#include "plugins/callgrind/reader.h"

#include <ctype.h>
#include <errno.h>

#include "lib/base/compressed.h"
#include "lib/base/list.h"
#include "plugins/callgrind/events.h"
#include "plugins/callgrind/libc_calls.h"

/* "(7) name" gives a name its number, and "(7)" uses it. Each kind of name is numbered apart. */
enum kind { OBJECT, SOURCE, FUNCTION, KIND_COUNT };

struct name {
	uint64_t id;
	UT_hash_handle hh;
	char text[];
};

struct reader {
	struct lines lines;
	struct error error;
	struct callgrind_file *file;
	struct name *names[KIND_COUNT];
	struct text current[KIND_COUNT];
	struct callgrind_context *context; /* of the last "fn=" */
	uint64_t line;
	bool in_other_file; /* than the function's own */
	size_t position_count, line_position, column_count;
	int event_of_column[CALLGRIND_COLUMN_LIMIT]; /* -1 for an event without a metric */
	bool in_call, calls_itself, has_totals, has_summary;
	bool has_part, in_command; /* a command may hold newlines */
	uint64_t *calls_to_count; /* if the latest "cfn=" is of interest */
	uint64_t part_end; /* in basic blocks */
	bool has_range, from_xdebug;
	size_t name_bytes;
	bool part_is_open; /* costs have come since the last "totals:" */
	int64_t summary[CALLGRIND_EVENT_COUNT], own_costs[CALLGRIND_EVENT_COUNT];
};

static bool fail(struct reader *reader, const char *cause)
{
	return error_set(&reader->error, "%s:%zu: %s", reader->lines.path,
			 reader->lines.number ? reader->lines.number : 1, cause);
}

static const char *skip_blanks(const char *text)
{
	return text + strspn(text, " \t");
}

static const char *skip_word(const char *text)
{
	return skip_blanks(text + strcspn(text, " \t"));
}

static bool add(struct reader *reader, int64_t *sum, int64_t cost)
{
	return !__builtin_add_overflow(*sum, cost, sum) ||
	       fail(reader, "the costs add up to more than 63 bits");
}

/* Adds a row of counts to `sums`. Zeros at its end may be left out. */
static bool add_counts(struct reader *reader, const char *text, int64_t *sums)
{
	for (size_t column = 0; *text; column++, text = skip_word(text)) {
		if (column == reader->column_count)
			return fail(reader, "more costs than \"events:\" names");
		char *end;
		errno = 0;
		int64_t cost = strtoll(text, &end, str_starts(text, "0x") ? 16 : 10);
		end += end == text && *text == '.'; /* cachegrind's 0 */
		/* Other profilers' events include memory, which a function may give back. */
		if (end == text || errno || (cost < 0 && reader->file->counts_instructions) ||
		    (*end && !isblank((unsigned char)*end)))
			return fail(reader, "a cost is not a count");
		int event = reader->event_of_column[column];
		if (event < 0)
			continue;
		if (__builtin_mul_overflow(cost, reader->file->events[event].scale, &cost))
			return fail(reader, "a cost has more than 63 bits");
		if (!add(reader, &sums[event], cost))
			return false;
	}
	return true;
}

static const char *known(const char *name)
{
	return *name && !str_equal(name, "???") ? name : NULL;
}

static bool check_new_context(struct reader *reader, size_t length)
{
	size_t callers = 0;
	for (const char *c = text_string(&reader->current[FUNCTION]); *c; c++)
		callers += *c == '\'';
	if (callers > CALLGRIND_DEPTH_LIMIT)
		return fail(reader, "a function has more callers above it than the limit of 1024");
	reader->name_bytes += length;
	return reader->name_bytes <= CALLGRIND_NAMES_LIMIT ||
	       fail(reader, "the functions' names add up to more than the limit of 512 MiB");
}

/* NULL at an error. */
static struct callgrind_context *find_context(struct reader *reader)
{
	AUTO_TEXT struct text key = { 0 };
	size_t starts[KIND_COUNT];
	for (size_t kind = 0; kind < KIND_COUNT; kind++) {
		starts[kind] = key.length;
		text_add_bytes(&key, text_string(&reader->current[kind]),
			       reader->current[kind].length + 1);
	}
	struct callgrind_context *context;
	HASH_FIND(hh, reader->file->contexts, key.data, key.length, context);
	if (context || !check_new_context(reader, key.length))
		return context;
	context = xcalloc(1, sizeof *context + key.length);
	memcpy(context->key, key.data, key.length);
	context->object = known(context->key + starts[OBJECT]);
	context->file = known(context->key + starts[SOURCE]);
	context->name = context->key + starts[FUNCTION];
	HASH_ADD_KEYPTR(hh, reader->file->contexts, context->key, key.length, context);
	return context;
}

/* "+2", "-2" and "*" are relative to the last row's. */
static void move_to_line(struct reader *reader, const char *text)
{
	bool is_relative = !isdigit((unsigned char)*text);
	uint64_t number =
		strtoull(text, NULL, str_starts(text + (*text && is_relative), "0x") ? 16 : 10);
	reader->line = is_relative ? reader->line + number : number;
}

/* NULL at an error. */
static struct callgrind_line *find_line(struct reader *reader)
{
	bool is_known = !reader->in_other_file && reader->line <= UINT32_MAX;
	struct callgrind_place place;
	memset(&place, 0, sizeof place); /* it is hashed by its bytes */
	place.context = reader->context;
	place.number = is_known ? reader->line : 0;
	struct callgrind_line *line;
	HASH_FIND(hh, reader->file->lines, &place, sizeof place, line);
	if (line)
		return line;
	if (HASH_COUNT(reader->file->lines) == CALLGRIND_PLACE_LIMIT) {
		fail(reader, "more lines of source have costs than the limit of 10 million");
		return NULL;
	}
	line = xcalloc(1, sizeof *line);
	line->place = place;
	HASH_ADD(hh, reader->file->lines, place, sizeof place, line);
	return line;
}

static bool read_costs(struct reader *reader, const char *text)
{
	if (!reader->context)
		return fail(reader,
			    "a cost comes before any \"fn=\", so this is not callgrind's output");
	for (size_t i = 0; i < reader->position_count; i++, text = skip_word(text))
		if (i == reader->line_position)
			move_to_line(reader, text);
	int64_t costs[CALLGRIND_EVENT_COUNT] = { 0 };
	if (!add_counts(reader, text, costs))
		return false;
	reader->part_is_open = true;
	if (reader->in_call) {
		reader->in_call = false;
		return reader->calls_itself ||
		       add(reader, &reader->context->in_calls, costs[CALLGRIND_MAIN_EVENT]);
	}
	struct callgrind_line *line = find_line(reader);
	if (!line)
		return false;
	for (size_t event = 0; event < CALLGRIND_EVENT_COUNT; event++)
		if (!add(reader, &reader->context->self[event], costs[event]) ||
		    !add(reader, &line->self[event], costs[event]) ||
		    !add(reader, &reader->own_costs[event], costs[event]))
			return false;
	return true;
}

static const char *expand_name(struct reader *reader, enum kind kind, const char *text)
{
	if (text[0] != '(' || !isdigit((unsigned char)text[1]))
		return text;
	char *end;
	uint64_t id = strtoull(text + 1, &end, 10);
	if (*end != ')')
		return text;
	const char *given = skip_blanks(end + 1);
	struct name *name;
	HASH_FIND(hh, reader->names[kind], &id, sizeof id, name);
	if (!*given)
		return name ? name->text : NULL;
	if (!name || !str_equal(name->text, given)) {
		struct name *old;
		name = xcalloc(1, sizeof *name + strlen(given) + 1);
		name->id = id;
		memcpy(name->text, given, strlen(given) + 1);
		HASH_REPLACE(hh, reader->names[kind], id, sizeof id, name, old);
		free(old);
	}
	return given;
}

static bool read_name(struct reader *reader, const char *key, const char *value)
{
	static const struct {
		const char *key;
		enum kind kind;
		bool moves; /* it says whose the costs that follow are */
	} keys[] = { { "fn", FUNCTION, true }, { "fl", SOURCE, true }, { "ob", OBJECT, true },
		     { "cfn", FUNCTION },      { "jfn", FUNCTION },    { "cob", OBJECT },
		     { "fi", SOURCE },	       { "fe", SOURCE },       { "cfi", SOURCE },
		     { "cfl", SOURCE },	       { "jfi", SOURCE } };
	size_t i = 0;
	while (i < COUNT_OF(keys) && !str_equal(key, keys[i].key))
		i++;
	if (i == COUNT_OF(keys))
		return true; /* jumps, whose next line has a position and no cost */
	const char *name = expand_name(reader, keys[i].kind, value);
	if (!name)
		return fail(reader, "a name is used before it is given");
	if (str_equal(key, "cfn")) {
		reader->calls_itself = reader->context && str_equal(name, reader->context->name);
		reader->calls_to_count =
			callgrind_find_counter(reader->file, reader->context, name);
	}
	if (keys[i].moves) {
		text_truncate(&reader->current[keys[i].kind], 0);
		text_add(&reader->current[keys[i].kind], name);
	}
	if (str_equal(key, "fi") || str_equal(key, "fe"))
		reader->in_other_file = !str_equal(name, text_string(&reader->current[SOURCE]));
	if (!str_equal(key, "fn"))
		return true;
	reader->in_other_file = false;
	reader->context = find_context(reader);
	return reader->context != NULL;
}

static bool read_events(struct reader *reader, const char *value)
{
	AUTO_STRLIST struct strlist names = { 0 };
	strlist_add_split(&names, value, ' ');
	if (names.count > CALLGRIND_COLUMN_LIMIT)
		return fail(reader, "more events than the limit of 64");
	if (!names.count)
		return fail(reader, "\"events:\" names none");
	bool counts_instructions = strlist_contains(&names, "Ir");
	if (reader->column_count && counts_instructions != reader->file->counts_instructions)
		return fail(reader, "the events are not those of the part before");
	reader->column_count = names.count;
	reader->file->counts_instructions = counts_instructions;
	for (size_t column = 0; column < names.count; column++)
		reader->event_of_column[column] =
			counts_instructions ? callgrind_add_valgrind_event(reader->file->events,
									   names.items[column])
					    : callgrind_add_other_event(reader->file->events,
									names.items[column], column,
									reader->from_xdebug);
	return true;
}

static void read_positions(struct reader *reader, const char *value)
{
	reader->line_position = SIZE_MAX;
	for (reader->position_count = 0; *value; value = skip_word(value)) {
		if (str_starts(value, "line"))
			reader->line_position = reader->position_count;
		reader->position_count++;
	}
}

static void read_range(struct reader *reader, const char *text)
{
	char *end;
	uint64_t start = strtoull(text, &end, 10);
	if (!reader->has_range)
		reader->file->dumps.start = start;
	reader->has_range = true;
	reader->part_end = strtoull(end + strspn(end, " -"), NULL, 10);
}

static bool dumped_before(const char *trigger, const char *const *functions)
{
	static const char option[] = "--dump-before=";
	return str_starts(trigger, option) &&
	       callgrind_is_one_of(trigger + strlen(option), functions);
}

static void read_trigger(struct reader *reader, const char *trigger)
{
	struct callgrind_dumps *dumps = &reader->file->dumps;
	reader->file->lacks_end = !str_equal(trigger, "Program termination");
	dumps->ends_at_exec = dumped_before(trigger, callgrind_exec_functions);
	/* With the threads kept apart, each has a part of the same dump. */
	if (dumped_before(trigger, callgrind_fork_functions) &&
	    (!dumps->fork_count || dumps->forks[dumps->fork_count - 1] != reader->part_end))
		*ARRAY_ADD(dumps->forks, dumps->fork_count) = reader->part_end;
}

/* What the file covers, and where it came from. */
static void read_description(struct reader *reader, const char *key, const char *value)
{
	struct callgrind_file *file = reader->file;
	if (str_equal(key, "creator") && !file->version && str_starts(value, "callgrind-")) {
		file->version = xstrdup(value + strlen("callgrind-"));
	} else if (str_equal(key, "creator")) {
		reader->from_xdebug = str_starts(value, "xdebug");
	} else if (str_equal(key, "cmd")) {
		reader->in_command = true;
		if (!file->command)
			file->command = xstrdup(value);
	} else if (str_equal(key, "part") && !reader->has_part) {
		reader->has_part = true;
		file->lacks_start = strtoull(value, NULL, 10) > 1;
	} else if (str_equal(key, "thread")) {
		uint64_t thread = strtoull(value, NULL, 10);
		if (!file->first_thread || thread < file->first_thread)
			file->first_thread = thread;
		if (thread > file->last_thread)
			file->last_thread = thread;
	} else if (str_equal(key, "desc") && str_starts(value, "Trigger:")) {
		read_trigger(reader, skip_blanks(value + strlen("Trigger:")));
	} else if (str_equal(key, "desc") && str_starts(value, "Timerange: Basic block ")) {
		read_range(reader, value + strlen("Timerange: Basic block "));
	}
}

static bool read_header(struct reader *reader, const char *key, const char *value)
{
	struct callgrind_file *file = reader->file;
	if (str_equal(key, "events"))
		return read_events(reader, value);
	if (str_equal(key, "positions")) {
		read_positions(reader, value);
	} else if (str_equal(key, "summary")) {
		reader->has_summary = reader->part_is_open = true;
		return add_counts(reader, value, reader->summary);
	} else if (str_equal(key, "totals")) {
		reader->has_totals = true;
		reader->part_is_open = false;
		return add_counts(reader, value, file->totals);
	}
	read_description(reader, key, value);
	return true;
}

static bool read_line(struct reader *reader, char *line)
{
	for (size_t end = strlen(line); end && isspace((unsigned char)line[end - 1]);)
		line[--end] = '\0';
	if (str_starts(line, "part:") || str_starts(line, "positions:") ||
	    str_starts(line, "events:"))
		reader->in_command = false;
	if (!*line || *line == '#' || reader->in_command)
		return true;
	if (reader->column_count && (isdigit((unsigned char)*line) || strchr("+-*", *line)))
		return read_costs(reader, line);
	char *end = line + strspn(line, "abcdefghijklmnopqrstuvwxyz"), separator = *end;
	*end = '\0';
	if (separator == ':')
		return read_header(reader, line, skip_blanks(end + 1));
	if (!reader->column_count)
		return true;
	if (separator != '=')
		return fail(reader, "not a line of callgrind's format");
	if (str_equal(line, "calls")) {
		reader->in_call = reader->file->has_calls = true;
		if (reader->calls_to_count)
			*reader->calls_to_count += strtoull(end + 1, NULL, 10);
	}
	return read_name(reader, line, skip_blanks(end + 1));
}

static bool check_whole(struct reader *reader)
{
	struct callgrind_file *file = reader->file;
	if (!reader->column_count)
		return fail(reader, "\"events:\" is missing, so this is not the output of "
				    "callgrind or cachegrind");
	file->attributed = reader->own_costs[CALLGRIND_MAIN_EVENT];
	/* Other profilers give no summary, or one that is not the sum, such as the peak of memory.
	 */
	if (!file->counts_instructions) {
		memcpy(file->totals, reader->own_costs, sizeof file->totals);
		return (!reader->in_call && !reader->lines.cut &&
			!decompressor_is_cut(reader->lines.source) &&
			(reader->has_summary || !reader->from_xdebug)) ||
		       fail(reader, "the file is cut short");
	}
	if (!reader->has_totals)
		memcpy(file->totals, reader->summary, sizeof file->totals);
	/* Callgrind's summary comes first, so it also survives in a file that was cut. */
	bool whole = reader->has_totals
			     ? !reader->part_is_open
			     : reader->has_summary &&
				       file->attributed == file->totals[CALLGRIND_MAIN_EVENT];
	if (!whole)
		return fail(reader, "the file is cut short: its totals are missing");
	return file->attributed <= file->totals[CALLGRIND_MAIN_EVENT] ||
	       fail(reader, "the file is cut short or damaged: its costs exceed its totals");
}

/* uthash leaves the items linked to each other when the table goes. */
#define FREE_TABLE(table) \
	do { \
		__typeof__(table) item = (table); \
		HASH_CLEAR(hh, table); \
		while (item) { \
			void *next = item->hh.next; \
			free(item); \
			item = next; \
		} \
	} while (0)

bool callgrind_file_read(struct callgrind_file *file, const char *path, struct error *error)
{
	struct reader reader = { .file = file, .position_count = 1 };
	bool ok = lines_open_compressed(&reader.lines, path, CALLGRIND_LINE_LIMIT, &reader.error) &&
		  lines_limit_size(&reader.lines, CALLGRIND_SIZE_LIMIT, &reader.error);
	while (ok && lines_next(&reader.lines, &reader.error))
		ok = read_line(&reader, reader.lines.line);
	ok = !reader.error.message && check_whole(&reader);
	if (!ok)
		error_format(error, "%s", reader.error.message);
	for (size_t kind = 0; kind < KIND_COUNT; kind++) {
		FREE_TABLE(reader.names[kind]);
		text_free(&reader.current[kind]);
	}
	error_clear(&reader.error);
	lines_close(&reader.lines);
	return ok;
}

void callgrind_file_free(struct callgrind_file *file)
{
	FREE_TABLE(file->contexts);
	FREE_TABLE(file->lines);
	free(file->dumps.forks);
	free(file->version);
	free(file->command);
}
