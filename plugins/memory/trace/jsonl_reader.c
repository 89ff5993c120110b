/* Feeds the lines of a JSON Lines trace to the analyser. */
#include "lib/base/encoding.h"
#include "lib/base/lines.h"
#include "plugins/memory/analyser/events.h"
#include "plugins/memory/trace/jsonl_line.h"
#include "plugins/memory/trace/read.h"

#define BIT(key) (1U << (key))

enum {
	EVERY_EVENT = BIT(JSONL_V) | BIT(JSONL_SEQ) | BIT(JSONL_TIME_NS) | BIT(JSONL_PROCESS) |
		      BIT(JSONL_SCHEMA) | BIT(JSONL_KIND),
	BLOCK_EVENT = EVERY_EVENT | BIT(JSONL_THREAD) | BIT(JSONL_HEAP) | BIT(JSONL_ADDRESS) |
		      BIT(JSONL_SIZE) | BIT(JSONL_NAME),
};

/* What a kind does not use may hold anything. */
static const unsigned keys_used[] = { [EVENT_OTHER] = EVERY_EVENT,
				      [EVENT_START] = EVERY_EVENT | BIT(JSONL_FORKED),
				      [EVENT_STOP] = EVERY_EVENT | BIT(JSONL_ENDING),
				      [EVENT_ALLOC] = BLOCK_EVENT,
				      [EVENT_FREE] = BLOCK_EVENT };

struct reader {
	struct analyser *analyser;
	const char *path;
	size_t line_number;
	struct error *error;
	struct process *process; /* of the latest event */
	VECTOR(char) unescaped;
};

#define REFUSE(reader, format, ...) \
	error_set((reader)->error, "%s:%zu: " format, (reader)->path, (reader)->line_number, \
		  ##__VA_ARGS__)

static bool explain(const struct reader *reader)
{
	analyser_explain(reader->analyser, reader->error);
	return REFUSE(reader, "%s", reader->error ? reader->error->message : "");
}

static uint32_t find_pool(struct reader *reader, const struct jsonl_line *line,
			  enum heap_class class)
{
	const struct jsonl_string *name = jsonl_string(line, JSONL_NAME);
	const char *bytes = name->bytes ? name->bytes : "default";
	size_t length = name->bytes ? name->length : strlen(bytes);
	if (name->escaped) {
		if (!VECTOR_RESERVE(reader->unescaped, length))
			return NO_NUMBER;
		length = jsonl_unescape(*name, reader->unescaped.items);
		bytes = reader->unescaped.items;
	}
	uint32_t text = texts_add(&reader->analyser->findings.texts, bytes, length);
	return analyser_named_pool(reader->analyser, text, class);
}

static bool take_block_event(struct reader *reader, const struct jsonl_line *line,
			     enum event_kind kind)
{
	struct process *process = reader->process;
	struct heap *heap = process_heap(process, line->numbers[JSONL_HEAP]);
	uint32_t thread = process_thread(process, line->numbers[JSONL_THREAD]);
	if (!heap || thread == NO_NUMBER)
		return false;
	struct event event = { .time_ns = line->numbers[JSONL_TIME_NS],
			       .address = line->numbers[JSONL_ADDRESS],
			       .size = line->numbers[JSONL_SIZE],
			       .thread = &process->threads.items[thread] };
	if (kind == EVENT_ALLOC) {
		uint32_t site =
			process_site(process, find_pool(reader, line, heap->class), NO_NUMBER);
		return site != NO_NUMBER && heap_alloc(heap, site, event);
	}
	enum free_outcome outcome = heap_free(heap, event);
	if (outcome != FREE_UNMATCHED)
		return outcome == FREE_DONE;
	uint32_t pool = find_pool(reader, line, heap->class);
	if (pool != NO_NUMBER)
		heap_unmatched_free(heap, pool, EVENT_COPY(event));
	return pool != NO_NUMBER;
}

static bool take_stop(struct reader *reader, const struct jsonl_line *line)
{
	const struct jsonl_string *ending = jsonl_string(line, JSONL_ENDING);
	bool left_running = jsonl_string_is(ending, "left_running");
	reader->analyser->findings.processes_left_running += left_running;
	if (left_running || jsonl_string_is(ending, "exec"))
		return process_drop_blocks(reader->process) || explain(reader);
	return !ending->bytes || jsonl_string_is(ending, "exit") ||
	       REFUSE(reader, "\"ending\" must be exit, exec or left_running");
}

static bool take_event(struct reader *reader, const struct jsonl_line *line, enum event_kind kind)
{
	uint64_t number = line->numbers[JSONL_PROCESS];
	if ((!reader->process || reader->process->number != number) &&
	    !(reader->process = analyser_process(reader->analyser, number)))
		return explain(reader);
	process_note_event(reader->process, kind, line->numbers[JSONL_SEQ],
			   line->numbers[JSONL_TIME_NS]);
	if (kind == EVENT_ALLOC || kind == EVENT_FREE)
		return take_block_event(reader, line, kind) || explain(reader);
	if (kind == EVENT_START)
		reader->process->forked = line->numbers[JSONL_FORKED];
	return kind != EVENT_STOP || take_stop(reader, line);
}

static enum event_kind kind_of(const struct jsonl_string *kind)
{
	if (jsonl_string_is(kind, "alloc"))
		return EVENT_ALLOC;
	if (jsonl_string_is(kind, "free"))
		return EVENT_FREE;
	if (jsonl_string_is(kind, "start"))
		return EVENT_START;
	return jsonl_string_is(kind, "stop") ? EVENT_STOP : EVENT_OTHER;
}

static bool refuse_misfit(const struct reader *reader, unsigned misfits)
{
	enum jsonl_key key = __builtin_ctz(misfits);
	const char *wanted = "a whole number from 0 to 18446744073709551615";
	if (key >= JSONL_FORKED)
		wanted = key == JSONL_FORKED ? "true or false" : "a string";
	return REFUSE(reader, "\"%s\" must be %s%s", jsonl_key_name(key), wanted,
		      key == JSONL_ADDRESS ? ", or a string such as \"0x1000\"" : "");
}

static bool refuse_schema(const struct reader *reader, const struct jsonl_string *schema)
{
	AUTO_FREE char *name = xstrndup(schema->bytes, smaller(schema->length, 200));
	AUTO_FREE char *shown = str_printable(name);
	return REFUSE(reader,
		      "unknown schema \"%s\"; a trace holds " EVENT_SCHEMA " and " FLIGHT_SCHEMA
		      " lines",
		      shown);
}

static bool take_object(struct reader *reader, const struct jsonl_line *line, const char *text,
			size_t length)
{
	const struct jsonl_string *schema = jsonl_string(line, JSONL_SCHEMA);
	if (schema->bytes && !jsonl_string_is(schema, EVENT_SCHEMA)) {
		if (!jsonl_string_is(schema, FLIGHT_SCHEMA))
			return refuse_schema(reader, schema);
		return flight_report_take(reader->analyser, text, length, reader->path,
					  reader->line_number, reader->error);
	}
	enum event_kind kind = kind_of(jsonl_string(line, JSONL_KIND));
	if (line->misfits & keys_used[kind])
		return refuse_misfit(reader, line->misfits & keys_used[kind]);
	if (line->numbers[JSONL_V])
		return REFUSE(reader, "unknown event version %llu; only \"v\":0 can be read",
			      (unsigned long long)line->numbers[JSONL_V]);
	if (!jsonl_string(line, JSONL_KIND)->bytes)
		return REFUSE(reader, "the event has no \"kind\", such as alloc or free");
	return take_event(reader, line, kind);
}

static bool note_cut(const struct reader *reader, const char *what)
{
	AUTO_FREE char *message =
		xasprintf("%s:%zu: %s; let the program flush and close its trace, or copy the "
			  "whole file again",
			  reader->path, reader->line_number, what);
	return findings_add_note(&reader->analyser->findings, "capture_truncated", message,
				 false) ||
	       explain(reader);
}

static bool refuse_syntax(const struct reader *reader, const struct jsonl_line *line,
			  const char *text, size_t length)
{
	if (reader->line_number == 1 && memchr(text, '\0', length))
		return REFUSE(reader,
			      "it is neither a trace of profrun's nor UTF-8 text; save it as "
			      "UTF-8, plain or packed with zstd");
	return REFUSE(reader, "not a JSON object on one line: %s at column %zu", line->problem,
		      (size_t)(line->problem_at - text) + 1);
}

/* A newline follows the text. `unended` tells that it was not the file's own. */
static bool take_line(struct reader *reader, const char *text, size_t length, bool unended)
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

static bool read_lines(struct reader *reader, struct input *input)
{
	for (;;) {
		char *text = input->at, *newline = memchr(text, '\n', input_held(input));
		size_t length = newline ? (size_t)(newline - text) : input_held(input);
		if (!newline && reader->line_number == 1 &&
		    (input->ended || length > JSONL_LINE_LIMIT) && lines_end_in_cr(text, length))
			return REFUSE(reader, LINES_CR_ADVICE);
		if (length > JSONL_LINE_LIMIT)
			return REFUSE(reader, "the line is longer than 1 MiB");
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

bool jsonl_read(struct input *input, struct analyser *analyser, struct error *error)
{
	struct reader reader = {
		.analyser = analyser, .path = input->path, .line_number = 1, .error = error
	};
	bool done = read_lines(&reader, input) &&
		    (!input->cut || analyser->findings.notes.count ||
		     note_cut(&reader, "the packed file is cut short here"));
	store_free(reader.unescaped.items);
	return done;
}
