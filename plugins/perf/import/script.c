/* What `perf script` prints: a header in lines that start with '#', and then for each sample
 *
 *     NAME PID/TID SECONDS.NANOSECONDS: PERIOD EVENT: [FRAME]
 *
 * If stacks were recorded, the frames follow on lines of their own, each after a tab. */
#include <inttypes.h>

#include "lib/base/clock.h"
#include "lib/perfevent/names.h"
#include "plugins/perf/builder.h"
#include "plugins/perf/import/frames.h"
#include "plugins/perf/import/import.h"

enum { EVENT_NAME_LIMIT = 64 };
#define WEIGHT_LIMIT (INT64_C(1) << 61) /* of all samples together */

struct known_thread {
	char *key;
	size_t index;
	UT_hash_handle hh;
};

struct reader {
	const struct import_order *order;
	struct strlist *others;
	struct builder builder;
	struct frames frames;
	struct known_thread *threads;
	struct event event; /* the one being read; nameless until one is chosen */
	int64_t frequency; /* if the header gives it */
	bool by_frame_pointers, in_body;
	int64_t weight; /* so far */

	struct capture_stack sample; /* `samples` is 0 while none is open */
	int64_t time_ns;
	bool has_user_frame, has_ended;
};

struct heading {
	const char *name;
	int64_t pid, tid, time_ns;
	char *rest;
};

static bool take_number(char **text, const char *ending, int64_t *number)
{
	size_t sign = **text == '-', digits = strspn(*text + sign, "0123456789");
	if (digits == 0 || digits > 18 || !str_starts(*text + sign + digits, ending))
		return false;
	*number = strtoll(*text, text, 10);
	*text += strlen(ending);
	*text += strspn(*text, " ");
	return true;
}

/* The name may hold anything, so the ids and the time are looked for after each space. */
static bool parse_heading(char *line, struct heading *heading)
{
	for (char *space = strchr(line, ' '); space; space = strchr(space + 1, ' ')) {
		int64_t seconds, ns;
		heading->rest = space + 1;
		if (take_number(&heading->rest, "/", &heading->pid) &&
		    take_number(&heading->rest, " ", &heading->tid) &&
		    take_number(&heading->rest, ".", &seconds) &&
		    take_number(&heading->rest, ":", &ns) && seconds >= 0 &&
		    seconds < WEIGHT_LIMIT / NS_PER_S && ns >= 0 && ns < NS_PER_S) {
			heading->time_ns = seconds * NS_PER_S + ns;
			while (space > line && space[-1] == ' ')
				space--;
			*space = '\0';
			heading->name = line + strspn(line, " ");
			return true;
		}
	}
	return false;
}

/* "cycles:ppp", "cpu_core/cycles/u". On two kinds of core, both are the one event. */
static bool parse_event(const char *printed, struct event *event, bool *user_only)
{
	const char *slash = strchr(printed, '/');
	if (slash && str_starts(printed, "cpu") && strchr(slash + 1, '/'))
		printed = slash + 1;
	size_t length = strcspn(printed, ":/");
	const char *modifiers = printed + length + strspn(printed + length, ":/");
	AUTO_FREE char *name = xstrndup(printed, length);
	*user_only = strchr(modifiers, 'u') && !strchr(modifiers, 'k');
	return event_find(name, event, NULL);
}

/* "# event : name = cpu-clock:ppp, , id = { 1, 2 }, ..., sample_type = IP|TID, ..." */
static void read_header_line(struct reader *reader, const char *line)
{
	static const char start[] = "# event : name = ", rate[] = "sample_freq } = ";
	if (!str_starts(line, start))
		return;
	AUTO_FREE char *name = xstrndup(line + strlen(start), strcspn(line + strlen(start), ","));
	struct event event, wanted;
	bool user_only;
	if (!parse_event(name, &event, &user_only) ||
	    (reader->event.name[0] && !(event_find(reader->order->wanted_event, &wanted, NULL) &&
					str_equal(wanted.name, event.name))))
		return;
	reader->event = event;
	reader->by_frame_pointers = strstr(line, "CALLCHAIN") && !strstr(line, "STACK_USER") &&
				    !strstr(line, "BRANCH_STACK");
	const char *frequency = strstr(line, ", freq = 1") ? strstr(line, rate) : NULL;
	reader->frequency = frequency ? strtoll(frequency + strlen(rate), NULL, 10) : 0;
}

static struct known_thread *find_thread(struct reader *reader, const char *key)
{
	struct known_thread *known;
	HASH_FIND_STR(reader->threads, key, known);
	return known;
}

static size_t add_key(struct reader *reader, char *key, size_t index)
{
	struct known_thread *known = xcalloc(1, sizeof *known);
	*known = (struct known_thread){ key, index };
	HASH_ADD_STR(reader->threads, key, known);
	return index;
}

/* A process goes by the name of its first thread, and a new name there is taken for an exec. Under
 * its pid is kept the thread that has most recently named it. */
static size_t thread_for(struct reader *reader, const struct heading *heading)
{
	struct capture_execution *execution = &reader->builder.execution;
	AUTO_FREE char *key =
		xasprintf("%" PRId64 "/%" PRId64 " %s", heading->pid, heading->tid, heading->name);
	struct known_thread *known = find_thread(reader, key);
	if (known)
		return known->index;
	size_t index = add_key(reader, STEAL(key), execution->thread_count);
	AUTO_FREE char *pid = xasprintf("%" PRId64, heading->pid);
	struct known_thread *process = find_thread(reader, pid);
	struct capture_thread *thread = ARRAY_ADD(execution->threads, execution->thread_count);
	*thread = (struct capture_thread){ xstrdup(heading->name), xstrdup(heading->name),
					   heading->pid, heading->tid, (int64_t)index };
	if (!process) {
		add_key(reader, STEAL(pid), index);
		return index;
	}
	struct capture_thread *namer = &execution->threads[process->index];
	if (thread->tid != thread->pid || namer->tid != namer->pid)
		thread->process = namer->process;
	if (thread->tid == thread->pid)
		process->index = index;
	return index;
}

static void name_processes(struct capture_execution *execution)
{
	struct capture_thread *threads = execution->threads;
	for (size_t i = 0; i < execution->thread_count; i++) {
		if (threads[i].tid == threads[i].pid) {
			free(threads[threads[i].process].program);
			threads[threads[i].process].program = xstrdup(threads[i].name);
		}
	}
	for (size_t i = 0; i < execution->thread_count; i++) {
		char *program = xstrdup(threads[threads[i].process].program);
		free(threads[i].program);
		threads[i].program = program;
	}
}

/* False for a text that is no frame. Callers beyond an unmapped address are not to be trusted. */
static bool add_frame(struct reader *reader, char *text)
{
	struct capture_stack *sample = &reader->sample;
	const struct imported_frame *frame =
		frames_read(&reader->frames, text, reader->has_user_frame);
	if (!frame)
		return false;
	reader->has_ended |= sample->depth == UNWIND_DEPTH_LIMIT;
	if (!reader->has_ended && !(frame->is_unmapped && sample->depth))
		sample->sites[sample->depth++] = frame->site;
	if (!reader->has_ended && frame->is_start)
		sample->end = STACK_ROOT;
	reader->has_ended |= frame->is_unmapped;
	reader->has_user_frame |= !frame->in_kernel;
	return true;
}

/* Cycles at a set frequency stand for time as well as a clock does. */
static void close_sample(struct reader *reader)
{
	struct capture_stack *sample = &reader->sample;
	char unknown[] = "0 [unknown] ([unknown])";
	if (!sample->samples)
		return;
	if (!sample->depth)
		add_frame(reader, unknown);
	if (!reader->has_user_frame && sample->depth > 1)
		sample->end = STACK_ROOT; /* a thread of the kernel's */
	sample->guessed = reader->by_frame_pointers && reader->has_user_frame;
	int64_t duration_ns = event_is_clock(&reader->event) ? sample->weight : 0;
	if (str_equal(reader->event.name, "cycles") && reader->frequency > 0)
		duration_ns = NS_PER_S / reader->frequency;
	builder_add(&reader->builder, sample, reader->time_ns,
		    duration_ns < TIMED_DURATION_LIMIT_NS ? duration_ns : 0);
	sample->samples = 0;
}

static bool is_event_being_read(struct reader *reader, const char *printed)
{
	struct event event;
	bool user_only, is_known = parse_event(printed, &event, &user_only);
	if (is_known && !reader->event.name[0])
		reader->event = event;
	if (is_known && str_equal(event.name, reader->event.name)) {
		reader->builder.execution.kernel = !user_only;
		return true;
	}
	const char *name = is_known ? event.name : printed;
	if (reader->others->count < EVENT_NAME_LIMIT && !strlist_contains(reader->others, name))
		strlist_add(reader->others, name);
	return false;
}

static bool add_count(struct reader *reader, int64_t count, int64_t *sum)
{
	if (count < 0 || count > WEIGHT_LIMIT - reader->weight)
		return false;
	reader->weight += count;
	*sum += count;
	return true;
}

static bool read_heading(struct reader *reader, struct heading *heading)
{
	static const char lost[] = "PERF_RECORD_LOST lost ";
	if (str_starts(heading->rest, lost))
		return add_count(reader, strtoll(heading->rest + strlen(lost), NULL, 10),
				 &reader->builder.execution.lost_samples);
	if (str_starts(heading->rest, "PERF_RECORD_"))
		return true;
	int64_t period;
	if (!take_number(&heading->rest, " ", &period))
		return false;
	char *event = strsep(&heading->rest, " ");
	if (!str_ends(event, ":"))
		return false;
	event[strlen(event) - 1] = '\0';
	/* Process 0 is a CPU with nothing to do. */
	if (!is_event_being_read(reader, event) || heading->pid == 0)
		return true;
	reader->sample = (struct capture_stack){ .sites = reader->sample.sites,
						 .thread = (int64_t)thread_for(reader, heading),
						 .samples = 1,
						 .end = STACK_NO_RULE };
	reader->time_ns = heading->time_ns;
	reader->has_user_frame = reader->has_ended = false;
	bool has_frame = heading->rest && heading->rest[strspn(heading->rest, " ")];
	return add_count(reader, period, &reader->sample.weight) &&
	       (!has_frame || add_frame(reader, heading->rest));
}

/* The header repeats the recorded command, which may run over several lines. */
static bool read_line(struct reader *reader, char *line)
{
	struct heading heading;
	if (!reader->in_body && line[0] == '#') {
		read_header_line(reader, line);
		return true;
	}
	if (reader->in_body && line[0] == '\t')
		return !reader->sample.samples || add_frame(reader, line);
	close_sample(reader);
	if (!parse_heading(line, &heading))
		return !reader->in_body || !line[0];
	reader->in_body = true;
	return read_heading(reader, &heading);
}

static void reader_free(struct reader *reader)
{
	struct known_thread *known = reader->threads;
	HASH_CLEAR(hh, reader->threads);
	for (struct known_thread *next; known; known = next) {
		next = known->hh.next;
		free(known->key);
		free(known);
	}
	builder_finish(&reader->builder);
	frames_free(&reader->frames);
	free(reader->sample.sites);
}

bool import_script(struct capture *capture, struct lines *lines, const struct import_order *order,
		   struct strlist *others, struct error *error)
{
	CLEANUP(reader_free) struct reader reader = { order, others };
	struct capture_execution *execution = &reader.builder.execution;
	reader.frames = (struct frames){ execution, order->build_ids };
	reader.sample.sites = xcalloc(UNWIND_DEPTH_LIMIT, sizeof *reader.sample.sites);
	while (!error->message && lines_next(lines, error))
		if (!read_line(&reader, lines->line))
			error_format(error,
				     "line %zu of what `perf script` printed for %s is neither a "
				     "sample nor a frame",
				     lines->number, lines->path);
	close_sample(&reader);
	name_processes(execution);
	execution->event = xstrdup(reader.event.name);
	execution->imported = true;
	*ARRAY_ADD(capture->executions, capture->count) = *execution;
	if (error->message || execution->stack_count)
		return !error->message;
	if (!others->count)
		return error_set(error, "%s holds no samples", lines->path);
	return error_set(error,
			 "%s has only samples of %.80s, which this lane does not read. Record a "
			 "software or hardware event, as with `perf record -e cpu-clock`",
			 lines->path, others->items[0]);
}
