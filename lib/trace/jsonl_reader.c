#include "lib/trace/jsonl_reader.h"

#include "lib/base/encoding.h"
#include "lib/base/lines.h"
#include "lib/trace/flight_report.h"

#define BIT(key) (1U << (key))

enum {
	EVERY_EVENT = BIT(JSONL_V) | BIT(JSONL_SEQ) | BIT(JSONL_TIME_NS) | BIT(JSONL_PROCESS) |
		      BIT(JSONL_SCHEMA) | BIT(JSONL_KIND),
	BLOCK_EVENT = EVERY_EVENT | BIT(JSONL_THREAD) | BIT(JSONL_HEAP) | BIT(JSONL_ADDRESS) |
		      BIT(JSONL_SIZE) | BIT(JSONL_NAME),
};

/* What a kind does not use may hold anything. The lane that reads marks checks their keys. */
static const unsigned keys_used[] = { [EVENT_OTHER] = EVERY_EVENT,
				      [EVENT_START] = EVERY_EVENT | BIT(JSONL_FORKED),
				      [EVENT_STOP] = EVERY_EVENT | BIT(JSONL_ENDING),
				      [EVENT_ALLOC] = BLOCK_EVENT,
				      [EVENT_FREE] = BLOCK_EVENT,
				      [EVENT_ZONE_BEGIN] = EVERY_EVENT,
				      [EVENT_ZONE_END] = EVERY_EVENT,
				      [EVENT_COUNTER] = EVERY_EVENT,
				      [EVENT_FRAME] = EVERY_EVENT };

static enum event_kind kind_of(const struct jsonl_string *kind)
{
	if (jsonl_string_is(kind, "alloc"))
		return EVENT_ALLOC;
	if (jsonl_string_is(kind, "free"))
		return EVENT_FREE;
	if (jsonl_string_is(kind, "zone_begin"))
		return EVENT_ZONE_BEGIN;
	if (jsonl_string_is(kind, "zone_end"))
		return EVENT_ZONE_END;
	if (jsonl_string_is(kind, "counter"))
		return EVENT_COUNTER;
	if (jsonl_string_is(kind, "frame"))
		return EVENT_FRAME;
	if (jsonl_string_is(kind, "start"))
		return EVENT_START;
	return jsonl_string_is(kind, "stop") ? EVENT_STOP : EVENT_OTHER;
}

bool jsonl_refuse_misfit(const struct jsonl_reader *reader, unsigned misfits)
{
	enum jsonl_key key = __builtin_ctz(misfits);
	const char *wanted = "a whole number from 0 to 18446744073709551615";
	if (key >= JSONL_FORKED)
		wanted = key == JSONL_FORKED ? "true or false" : "a string";
	return JSONL_REFUSE(reader, "\"%s\" must be %s%s", jsonl_key_name(key), wanted,
			    key == JSONL_ADDRESS ? ", or a string such as \"0x1000\"" : "");
}

static bool refuse_schema(const struct jsonl_reader *reader, const struct jsonl_string *schema)
{
	AUTO_FREE char *name = xstrndup(schema->bytes, smaller(schema->length, 200));
	AUTO_FREE char *shown = str_printable(name);
	return JSONL_REFUSE(reader,
			    "unknown schema \"%s\"; a trace holds " EVENT_SCHEMA
			    " and " FLIGHT_SCHEMA " lines",
			    shown);
}

static bool take_object(struct jsonl_reader *reader, const struct jsonl_line *line,
			const char *text, size_t length)
{
	const struct jsonl_string *schema = jsonl_string(line, JSONL_SCHEMA);
	if (schema->bytes && !jsonl_string_is(schema, EVENT_SCHEMA)) {
		if (!jsonl_string_is(schema, FLIGHT_SCHEMA))
			return refuse_schema(reader, schema);
		free(reader->flight_report);
		reader->flight_report = flight_report_parse(text, length, reader->path,
							    reader->line_number, reader->error);
		return reader->flight_report != NULL;
	}
	enum event_kind kind = kind_of(jsonl_string(line, JSONL_KIND));
	if (line->misfits & keys_used[kind])
		return jsonl_refuse_misfit(reader, line->misfits & keys_used[kind]);
	if (line->numbers[JSONL_V])
		return JSONL_REFUSE(reader, "unknown event version %llu; only \"v\":0 can be read",
				    (unsigned long long)line->numbers[JSONL_V]);
	if (!jsonl_string(line, JSONL_KIND)->bytes)
		return JSONL_REFUSE(reader,
				    "the event has no \"kind\", such as alloc or zone_begin");
	return reader->take(reader->context, line, kind);
}

static bool note_cut(struct jsonl_reader *reader, const char *what)
{
	reader->cut =
		xasprintf("%s:%zu: %s; let the program flush and close its trace, or copy the "
			  "whole file again",
			  reader->path, reader->line_number, what);
	return true;
}

static bool refuse_syntax(const struct jsonl_reader *reader, const struct jsonl_line *line,
			  const char *text, size_t length)
{
	if (reader->line_number == 1 && memchr(text, '\0', length))
		return JSONL_REFUSE(reader,
				    "it is neither a trace of profrun's nor UTF-8 text; save it as "
				    "UTF-8, plain or packed with zstd");
	return JSONL_REFUSE(reader, "not a JSON object on one line: %s at column %zu",
			    line->problem, (size_t)(line->problem_at - text) + 1);
}

/* A newline follows the text. `unended` tells that it was not the file's own. */
static bool take_line(struct jsonl_reader *reader, const char *text, size_t length, bool unended)
{
	if (UNLIKELY(*text != '{')) {
		size_t skipped = utf8_bom_length(text, length);
		text += skipped;
		length -= skipped;
		if (strspn(text, " \t\r") == length)
			return true;
	}
	struct jsonl_line line;
	if (jsonl_parse_line(text, &line))
		return take_object(reader, &line, text, length);
	if (unended && line.problem_at == text + length)
		return note_cut(reader, "the last line is cut short and was dropped");
	return refuse_syntax(reader, &line, text, length);
}

static bool read_lines(struct jsonl_reader *reader, struct input *input)
{
	for (;;) {
		char *text = input->at, *newline = memchr(text, '\n', input_held(input));
		size_t length = newline ? (size_t)(newline - text) : input_held(input);
		if (!newline && reader->line_number == 1 &&
		    (input->ended || length > JSONL_LINE_LIMIT) && lines_end_in_cr(text, length))
			return JSONL_REFUSE(reader, LINES_CR_ADVICE);
		if (length > JSONL_LINE_LIMIT)
			return JSONL_REFUSE(reader, "the line is longer than 1 MiB");
		if (newline) {
			if (!take_line(reader, text, length, false))
				return false;
			input->at = newline + 1;
			reader->line_number++;
		} else if (input->ended) {
			*input->end = '\n';
			return take_line(reader, text, length, true);
		} else if (!input_more(input, reader->error)) {
			return false;
		}
	}
}

bool jsonl_read(struct jsonl_reader *reader, struct input *input)
{
	reader->path = input->path;
	reader->line_number = 1;
	return read_lines(reader, input) && (!input->cut || reader->cut ||
					     note_cut(reader, "the packed file is cut short here"));
}

void jsonl_reader_free(struct jsonl_reader *reader)
{
	free(reader->flight_report);
	free(reader->cut);
}
