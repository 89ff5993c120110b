/* Feeds the marks of a JSON Lines trace to the analysis. */
#include <inttypes.h>
#include <math.h>

#include "lib/trace/jsonl_reader.h"
#include "plugins/zones/read/read.h"

struct process {
	struct sequence sequence;
	bool forked;
	struct known_thread *marking; /* its threads that have marked since it was last reset */
};

struct known_thread {
	struct thread *thread;
	struct known_thread *next_marking;
	bool is_marking;
};

struct reader {
	struct jsonl_reader lines;
	struct analysis *analysis;
	struct intern process_numbers, thread_numbers;
	FINDINGS_LIST(struct process) processes;
	FINDINGS_LIST(struct known_thread *) threads;
	char text[JSONL_LINE_LIMIT + 1];
};

static const char *text_of(struct reader *reader, const struct jsonl_string *string)
{
	reader->text[jsonl_unescape(*string, reader->text)] = '\0';
	return reader->text;
}

static uint32_t numbered_text(struct analysis *analysis, const char *word, uint64_t number)
{
	AUTO_FREE char *text = xasprintf("%s %" PRIu64, word, number);
	return analysis_text(analysis, text);
}

static struct thread *find_thread(struct reader *reader, struct process *process,
				  const struct jsonl_line *line)
{
	uint64_t ids[] = { line->numbers[JSONL_PROCESS], line->numbers[JSONL_THREAD] };
	uint32_t number = intern_add(&reader->thread_numbers, ids, sizeof ids);
	if (number == reader->threads.count) {
		struct analysis *analysis = reader->analysis;
		struct known_thread *known = xcalloc(1, sizeof *known);
		size_t process_number = (size_t)(process - reader->processes.items);
		known->thread = thread_new(
			analysis,
			(struct track){ shown_id(ids[0], process_number), shown_id(ids[1], number),
					numbered_text(analysis, "process", ids[0]),
					numbered_text(analysis, "thread", ids[1]) });
		known->thread->inherited = process->forked ? UINT32_MAX : 0;
		*ARRAY_ADD(reader->threads.items, reader->threads.count) = known;
	}
	struct known_thread *known = reader->threads.items[number];
	if (!known->is_marking) {
		*known = (struct known_thread){ known->thread, process->marking, true };
		process->marking = known;
	}
	return known->thread;
}

static void reset_process(struct reader *reader, struct process *process, enum fault fault)
{
	for (; process->marking; process->marking = process->marking->next_marking) {
		thread_reset(reader->analysis, process->marking->thread, fault);
		process->marking->is_marking = false;
	}
}

static bool read_value(struct reader *reader, const struct jsonl_line *line, double *value)
{
	const struct jsonl_string *string = jsonl_string(line, JSONL_VALUE);
	char *end = NULL;
	if (string->length)
		*value = strtod(text_of(reader, string), &end);
	return (end && !*end && isfinite(*value)) ||
	       JSONL_REFUSE(&reader->lines, "a counter needs a number as its \"value\"");
}

static bool check_mark(struct reader *reader, const struct jsonl_line *line, enum event_kind kind)
{
	unsigned misfits = line->misfits & (1U << JSONL_THREAD | 1U << JSONL_NAME);
	if (misfits)
		return jsonl_refuse_misfit(&reader->lines, misfits);
	if (!line->has_time)
		return JSONL_REFUSE(&reader->lines, "the event has no \"time_ns\"");
	if (line->numbers[JSONL_TIME_NS] >= TIMELINE_TIME_LIMIT)
		return JSONL_REFUSE(&reader->lines, "\"time_ns\" must be below 2^62");
	return kind == EVENT_ZONE_END || jsonl_string(line, JSONL_NAME)->bytes ||
	       JSONL_REFUSE(&reader->lines, "the event has no \"name\"");
}

static bool take_mark(struct reader *reader, struct process *process, const struct jsonl_line *line,
		      enum event_kind kind)
{
	struct analysis *analysis = reader->analysis;
	double value = 0;
	if (!check_mark(reader, line, kind) ||
	    (kind == EVENT_COUNTER && !read_value(reader, line, &value)))
		return false;
	const struct jsonl_string *text = jsonl_string(line, JSONL_NAME);
	struct name *name = text->bytes ? analysis_name(analysis, text_of(reader, text)) : NULL;
	struct thread *thread = find_thread(reader, process, line);
	thread_set_clock(thread, line->numbers[JSONL_TIME_NS]);
	if (kind == EVENT_ZONE_END || !name)
		thread_end_zone(analysis, thread, name, thread->clock);
	else if (kind == EVENT_ZONE_BEGIN)
		thread_begin_zone(analysis, thread, name, thread->clock);
	else if (kind == EVENT_COUNTER)
		thread_counter(analysis, thread, name, value);
	else
		thread_frame(analysis, thread, name);
	return true;
}

static bool take_event(void *context, const struct jsonl_line *line, enum event_kind kind)
{
	struct reader *reader = context;
	uint32_t number = intern_add(&reader->process_numbers, &line->numbers[JSONL_PROCESS],
				     sizeof *line->numbers);
	if (number == reader->processes.count)
		(void)ARRAY_ADD(reader->processes.items, reader->processes.count);
	struct process *process = &reader->processes.items[number];
	uint64_t gaps = process->sequence.counts.gaps;
	sequence_note(&process->sequence, kind, line->numbers[JSONL_SEQ]);
	/* Across a gap, one instance's begin would pair with a later one's end. */
	if (process->sequence.counts.gaps > gaps)
		reset_process(reader, process, FAULT_LOST);
	if (kind == EVENT_START) {
		reset_process(reader, process, FAULT_UNENDED);
		process->forked = line->numbers[JSONL_FORKED];
	}
	if (kind >= EVENT_ZONE_BEGIN && !take_mark(reader, process, line, kind))
		return false;
	return larger(reader->threads.count, reader->processes.count) <= THREAD_LIMIT ||
	       JSONL_REFUSE(&reader->lines, "the trace has more than %d threads or processes",
			    THREAD_LIMIT);
}

bool json_lines_read(struct input *input, struct analysis *analysis, struct trace_state *state,
		     struct error *error)
{
	AUTO_FREE struct reader *reader = xcalloc(1, sizeof *reader);
	reader->lines = (struct jsonl_reader){ take_event, reader, error };
	reader->analysis = analysis;
	bool done = jsonl_read(&reader->lines, input);
	state->flight_report = STEAL(reader->lines.flight_report);
	state->cut = STEAL(reader->lines.cut);
	VECTOR_EACH(process, reader->processes)
		integrity_add(&state->integrity, &process->sequence);
	for (size_t i = 0; i < reader->threads.count; i++) {
		thread_end(analysis, reader->threads.items[i]->thread);
		free(reader->threads.items[i]);
	}
	free(reader->threads.items);
	free(reader->processes.items);
	intern_free(&reader->process_numbers);
	intern_free(&reader->thread_numbers);
	return done;
}
