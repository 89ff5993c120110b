/* Feeds the lines of a JSON Lines trace to the analyser. */
#include "lib/trace/jsonl_reader.h"
#include "plugins/memory/analyser/events.h"
#include "plugins/memory/trace/read.h"

struct reader {
	struct jsonl_reader lines;
	struct analyser *analyser;
	struct process *process; /* of the latest event */
	uint64_t last_stop_ns; /* of any process before that one */
	VECTOR(char) unescaped;
};

static bool explain(const struct reader *reader)
{
	struct error *error = reader->lines.error;
	analyser_explain(reader->analyser, error);
	return JSONL_REFUSE(&reader->lines, "%s", error ? error->message : "");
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
		reader->analyser->findings.overlap_unknown |=
			process->levels == process->own_levels ||
			(event.time_ns && event.time_ns < reader->last_stop_ns);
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
	       JSONL_REFUSE(&reader->lines, "\"ending\" must be exit, exec or left_running");
}

/* The order of the lines is taken for that of the events. It is not, if one process's lines follow
 * the stop of another that they came before. */
static bool switch_process(struct reader *reader, uint64_t number)
{
	struct findings *findings = &reader->analyser->findings;
	if (reader->process && reader->process->sequence.stop_is_last) {
		process_set_apart(reader->process);
		reader->last_stop_ns = findings->end_ns;
	}
	findings->counts_may_vary |= reader->process != NULL;
	reader->process = analyser_process(reader->analyser, number);
	return reader->process != NULL;
}

static bool take_event(void *context, const struct jsonl_line *line, enum event_kind kind)
{
	struct reader *reader = context;
	uint64_t number = line->numbers[JSONL_PROCESS];
	if ((!reader->process || reader->process->number != number) &&
	    !switch_process(reader, number))
		return explain(reader);
	process_note_event(reader->process, kind, line->numbers[JSONL_SEQ],
			   line->numbers[JSONL_TIME_NS]);
	if (kind == EVENT_ALLOC || kind == EVENT_FREE)
		return take_block_event(reader, line, kind) || explain(reader);
	if (kind == EVENT_START)
		reader->process->forked = line->numbers[JSONL_FORKED];
	return kind != EVENT_STOP || take_stop(reader, line);
}

bool jsonl_analyse(struct input *input, struct analyser *analyser, struct error *error)
{
	struct reader reader = { .lines = { take_event, &reader, error }, .analyser = analyser };
	const struct jsonl_reader *lines = &reader.lines;
	struct findings *findings = &analyser->findings;
	bool done = jsonl_read(&reader.lines, input);
	if (done && lines->flight_report)
		done = findings_set_flight_report(findings, lines->flight_report) ||
		       explain(&reader);
	if (done && lines->cut)
		done = findings_add_note(findings, "capture_truncated", lines->cut, false) ||
		       explain(&reader);
	jsonl_reader_free(&reader.lines);
	store_free(reader.unescaped.items);
	return done;
}
