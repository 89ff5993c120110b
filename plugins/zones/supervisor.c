/* zones-supervisor FINDINGS LOAD_WINDOW MAX_THREADS COMMAND...: runs the command, in which the
 * recorder is preloaded, and analyses its marks meanwhile. It exits as the command did. LOAD_WINDOW
 * is empty unless the command is a server. */
#include <profrun/mark.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/ring/drain.h"
#include "lib/ring/launches.h"
#include "lib/supervise/load_window.h"
#include "lib/supervise/supervise.h"
#include "plugins/zones/analysis/analysis.h"

enum { FINDINGS_PATH = 1, LOAD_WINDOW_PATH, MAX_THREADS, COMMAND };
enum { OWN_FAILURE = 125, THREAD_WORDS = sizeof(struct thread_record) / sizeof(uint64_t) };

struct image {
	uint32_t number, pid, program;
	FINDINGS_LIST(struct thread *) writers;
};

struct supervisor {
	struct analysis analysis;
	struct segment segment;
	struct shared_names *shared;
	struct launches *launches;
	struct load_window window;
	size_t load_times_seen;
	FINDINGS_LIST(struct image) images; /* those that are running */
	struct name *names[NAME_SLOTS];
};

static _Noreturn void fail(const char *message)
{
	fprintf(stderr, "zones-supervisor: %s\n", message);
	_exit(OWN_FAILURE);
}

static __attribute__((noinline)) struct name *learn_name(struct supervisor *self, uint32_t number)
{
	uint32_t place = self->shared->slots[number] - 1;
	if (place >= NAME_BYTES_LIMIT) {
		self->analysis.facts.is_damaged |= number != NAME_OTHER;
		return self->names[number] = self->analysis.names.items[NAME_OTHER];
	}
	AUTO_FREE char *text = xstrndup(&self->shared->bytes[place], NAME_BYTES_LIMIT - place);
	return self->names[number] = analysis_name(&self->analysis, text);
}

static inline struct name *name_of(struct supervisor *self, uint32_t number)
{
	return LIKELY(self->names[number]) ? self->names[number] : learn_name(self, number);
}

static struct image *find_image(const struct supervisor *self, uint32_t number)
{
	struct image *image = self->images.items;
	while (image->number != number)
		image++;
	return image;
}

static void start_image(void *context, uint32_t number, const struct ring_image *facts)
{
	struct supervisor *self = context;
	*ARRAY_ADD(self->images.items, self->images.count) =
		(struct image){ number, (uint32_t)facts->pid.number,
				analysis_text(&self->analysis, path_base(facts->program)) };
}

static void end_image(void *context, uint32_t number, const struct drain_end *end)
{
	struct supervisor *self = context;
	struct image *image = find_image(self, number);
	for (size_t i = 0; i < image->writers.count; i++)
		thread_end(&self->analysis, image->writers.items[i]);
	free(image->writers.items);
	*image = self->images.items[--self->images.count];
	self->analysis.facts.was_left_running |= end->ending == DRAIN_LEFT_RUNNING;
}

/* Each bound is turned into ticks when it is news, and so close to a measurement of the clock. */
static void follow_load(struct supervisor *self)
{
	struct analysis *analysis = &self->analysis;
	while (self->window.times && self->load_times_seen < 2 &&
	       self->window.times[self->load_times_seen]) {
		segment_calibrate(&self->segment);
		int64_t ns = self->window.times[self->load_times_seen] - self->segment.created.ns;
		uint64_t time = self->segment.created.ticks +
				segment_ticks(&self->segment, ns > 0 ? ns : 0);
		if (!self->load_times_seen++)
			analysis->from = time;
		else
			analysis->length = time - smaller(analysis->from, time);
	}
}

static struct thread *start_thread(struct supervisor *self, const struct image *image,
				   const uint64_t *words)
{
	struct thread_record record;
	memcpy(&record, words, sizeof record);
	record.name[sizeof record.name - 1] = '\0';
	struct thread *thread = thread_new(
		&self->analysis, (struct track){ image->pid, record.tid, image->program,
						 analysis_text(&self->analysis, record.name) });
	thread->inherited = record.inherited;
	return thread;
}

/* Takes the begins and ends at `at`, and gives the first record of another kind. */
static __attribute__((noinline)) const uint64_t *
take_zones(struct supervisor *self, struct thread *thread, const uint64_t *at, const uint64_t *end)
{
	const uint64_t identity = (UINT64_C(1) << RECORD_TICKS_SHIFT) - 1;
	struct analysis *analysis = &self->analysis;
	uint64_t time = thread->clock;
	for (uint64_t word; at < end && record_tag(word = *at) <= RECORD_END; at++) {
		struct name *name = name_of(self, record_name(word));
		time += record_ticks(word);
		if (record_tag(word) == RECORD_END) {
			thread_end_zone(analysis, thread, name, time);
		} else if (at + 1 < end && ((at[1] ^ word) & identity) == RECORD_END) {
			uint64_t begin = time;
			time += record_ticks(*++at);
			thread_whole_zone(analysis, thread, name, begin, time);
		} else {
			thread_begin_zone(analysis, thread, name, time);
		}
	}
	thread->clock = time;
	return at;
}

/* Gives the next record, or NULL if the workload has written over this one. */
static const uint64_t *take_record(struct supervisor *self, const struct image *image,
				   struct thread **writer, const uint64_t *at, const uint64_t *end)
{
	struct thread *thread = *writer;
	uint64_t word = *at;
	enum record_tag tag = record_tag(word);
	if (tag == RECORD_THREAD && end - at > THREAD_WORDS) {
		thread_end(&self->analysis, thread);
		*writer = start_thread(self, image, at + 1);
		return at + 1 + THREAD_WORDS;
	}
	if (!thread || thread->clock >= TIMELINE_TIME_LIMIT / 2)
		return NULL;
	if (tag <= RECORD_END)
		return take_zones(self, thread, at, end);
	if (tag == RECORD_PAUSE) {
		thread_pause(thread, record_ticks(word));
		return at + 1;
	}
	thread->clock += record_ticks(word);
	if (tag == RECORD_FRAME) {
		thread_frame(&self->analysis, thread, name_of(self, record_name(word)));
		return at + 1;
	}
	if (tag == RECORD_COUNTER && end - at > 1)
		thread_counter(&self->analysis, thread, name_of(self, record_name(word)),
			       (double)(int64_t)at[1]);
	else if (tag == RECORD_CLOCK && end - at > 1)
		thread_set_clock(thread, at[1]);
	else
		return NULL;
	return at + 2;
}

static void take_records(void *context, uint32_t process, uint32_t writer, const uint64_t *words,
			 size_t count)
{
	struct supervisor *self = context;
	struct image *image = find_image(self, process);
	while (image->writers.count <= writer)
		(void)ARRAY_ADD(image->writers.items, image->writers.count);
	follow_load(self);
	const uint64_t *at = words, *end = words + count;
	while (at && at < end)
		at = take_record(self, image, &image->writers.items[writer], at, end);
	self->analysis.facts.is_damaged |= !at;
}

static void note_unrecorded(struct supervisor *self)
{
	struct shared_names *shared = self->shared;
	for (uint32_t number = 0; number < NAME_SLOTS; number++)
		if (shared->missed[number])
			name_of(self, number)->found.faults[FAULT_MISSED] += shared->missed[number];
	AUTO_FREE char *refused = xstrndup(shared->first_refused, sizeof shared->first_refused);
	if (shared->has_refused)
		self->analysis.facts.first_refused_name = analysis_text(&self->analysis, refused);
}

/* Every program with marks holds the name of the variable that they ask for. */
static bool may_have_marks(const char *program)
{
	enum { LARGEST_FILE_SEARCHED = 256 << 20 };
	AUTO_FREE char *path = path_find_program(program, getenv("PATH"), ".");
	AUTO_TEXT struct text file = { 0 };
	return !path || !file_read(path, LARGEST_FILE_SEARCHED, &file, NULL) ||
	       memmem(text_string(&file), file.length, PROFRUN_MARK_VARIABLE,
		      strlen(PROFRUN_MARK_VARIABLE));
}

/* A static program has no libraries, and passes the environment on, so only its own marks are
 * missed. Any other may load or start code that has some. */
static void note_unseen(struct supervisor *self)
{
	struct findings_facts *facts = &self->analysis.facts;
	const char *without_marks = NULL;
	launches_take(self->launches, true);
	for (struct unseen_launch launch = { 0 }; launches_next_unseen(self->launches, &launch);) {
		if (launch.obstacle == LAUNCH_STATIC &&
		    (str_equal(launch.program, without_marks) || !may_have_marks(launch.program)))
			without_marks = launch.program;
		else if (!facts->unseen_programs++)
			facts->first_unseen_program =
				analysis_text(&self->analysis, launch.program);
	}
}

static void follow(struct supervisor *self, struct supervised *child)
{
	struct drain *drain =
		drain_new(&self->segment,
			  (struct drain_client){ self, start_image, take_records, end_image });
	for (int64_t pause = 0; !supervise_wait(child, pause);) {
		pause = drain_pause_ns(drain_round(drain), pause);
		launches_take(self->launches, false);
	}
	if (!drain_finish(drain))
		self->analysis.facts.is_damaged = true;
	drain_free(drain);
	note_unrecorded(self);
	note_unseen(self);
}

static void prepare_child(void *context)
{
	const struct segment *segment = context;
	setenv(RING_VARIABLE, xasprintf("%d", segment->id), 1);
	setenv(PROFRUN_MARK_VARIABLE, "1", 1);
}

int main(int argc, char **argv)
{
	static struct supervisor self;
	struct supervised child;
	struct error error = { 0 };
	unsigned long writers = argc > COMMAND ? strtoul(argv[MAX_THREADS], NULL, 10) : 0;
	if (!writers || writers > RING_MAX_WRITERS)
		fail("this program is started by profrun's zones lane");
	struct ring_settings settings = { (uint32_t)writers, sizeof(struct zones_shared), true };
	if ((*argv[LOAD_WINDOW_PATH] &&
	     !load_window_open(&self.window, argv[LOAD_WINDOW_PATH], &error)) ||
	    !segment_create(&self.segment, settings, &error) ||
	    !supervise_start(&child, argv + COMMAND, prepare_child, &self.segment, &error))
		fail(error.message);
	supervise_release(&child);
	/* Waking up must not take the core from a thread that is in a zone. */
	pthread_setschedparam(pthread_self(), SCHED_BATCH, &(struct sched_param){ 0 });
	struct zones_shared *shared = ring_lane_bytes(self.segment.ring, &self.segment.settings);
	self.shared = &shared->names;
	self.launches = launches_new(&shared->launches, &self.segment, child.pid, argv[COMMAND]);
	analysis_init(&self.analysis);
	if (self.window.times)
		self.analysis.from = self.analysis.length = TIMELINE_TIME_LIMIT;
	segment_calibrate(&self.segment);

	follow(&self, &child);
	struct findings findings = { 0 };
	segment_calibrate(&self.segment);
	analysis_finish(&self.analysis, self.segment.created.ticks, self.segment.created.ns,
			(double)self.segment.ns_per_tick_q32 * 0x1p-32, &findings);
	if (!findings_save(&findings, argv[FINDINGS_PATH], &error))
		fprintf(stderr, "zones-supervisor: %s\n", error.message);
	findings_free(&findings);
	launches_free(self.launches);
	supervise_exit(&child);
}
