#include "plugins/memory/supervisor/coverage.h"

#include <inttypes.h>
#include <string.h>
#include <uthash.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/proc/program.h"

#define OWN_TRACE "have it write its own trace, with source: workload"

struct launch {
	uint64_t time;
	int count; /* its failure may be read first */
	char *program;
};

/* What is known of one pid. A launch that is later than its last image was not traced. */
struct history {
	UT_hash_handle hh;
	struct ring_pid pid;
	uint64_t last_image;
	struct launch *launches;
	size_t launch_count;
};

/* Programs whose allocations are missing for one reason. */
struct unseen {
	size_t count;
	char *example;
	bool includes_workload;
};

struct coverage {
	const struct segment *segment;
	struct tracer_shared *shared;
	struct ring_pid workload;
	struct history *histories;
	uint32_t launches_seen;
	struct unseen own_allocator, sanitized;
	bool saw_real_program, damaged;
};

static struct history *find_history(const struct coverage *coverage, struct ring_pid pid)
{
	struct history *history;
	HASH_FIND(hh, coverage->histories, &pid, sizeof pid, history);
	return history;
}

static struct history *history_of(struct coverage *coverage, struct ring_pid pid)
{
	struct history *history = find_history(coverage, pid);
	if (!history) {
		history = xcalloc(1, sizeof *history);
		history->pid = pid;
		HASH_ADD(hh, coverage->histories, pid, sizeof pid, history);
	}
	return history;
}

static void add_launch(struct coverage *coverage, const struct posted_launch *posted)
{
	struct history *history = history_of(coverage, posted->pid);
	struct launch *launch = NULL;
	for (size_t i = 0; i < history->launch_count; i++) {
		if (history->launches[i].time == posted->time || !history->launches[i].count)
			launch = &history->launches[i];
		if (history->launches[i].time == posted->time)
			break;
	}
	if (!launch)
		launch = ARRAY_ADD(history->launches, history->launch_count);
	launch->time = posted->time;
	launch->count += posted->failed ? -1 : 1;
	free(launch->program);
	launch->program = xstrndup(posted->program, RING_PATH - 1);
}

struct coverage *coverage_new(const struct segment *segment, int workload_pid, const char *program)
{
	struct coverage *coverage = xmalloc(sizeof *coverage);
	*coverage = (struct coverage){ segment,
				       ring_lane_bytes(segment->ring, &segment->settings),
				       { ring_pid_space(), (uint64_t)workload_pid } };
	struct posted_launch first = { .pid = coverage->workload, .time = segment->created.ticks };
	snprintf(first.program, sizeof first.program, "%s", program);
	add_launch(coverage, &first);
	return coverage;
}

void coverage_free(struct coverage *coverage)
{
	struct history *history = coverage->histories;
	HASH_CLEAR(hh, coverage->histories);
	for (struct history *next; history; history = next) {
		next = history->hh.next;
		for (size_t i = 0; i < history->launch_count; i++)
			free(history->launches[i].program);
		free(history->launches);
		free(history);
	}
	free(coverage->own_allocator.example);
	free(coverage->sanitized.example);
	free(coverage);
}

static void add_unseen(const struct coverage *coverage, struct unseen *unseen, struct ring_pid pid,
		       const char *program)
{
	bool is_workload = memcmp(&pid, &coverage->workload, sizeof pid) == 0;
	if (!unseen->count++ || is_workload) {
		free(unseen->example);
		unseen->example = xstrdup(program);
	}
	unseen->includes_workload |= is_workload;
}

void coverage_image(struct coverage *coverage, const struct ring_image *image)
{
	if (image->flags & RING_FORKED)
		return;
	struct history *history = history_of(coverage, image->pid);
	if (image->began > history->last_image)
		history->last_image = image->began;
	if (image->flags & IMAGE_SANITIZED)
		add_unseen(coverage, &coverage->sanitized, image->pid, image->program);
	else if (image->flags & IMAGE_OWN_ALLOCATOR)
		add_unseen(coverage, &coverage->own_allocator, image->pid, image->program);
	else if (!coverage->saw_real_program)
		coverage->saw_real_program = !program_is_launcher(image->program);
}

void coverage_launches(struct coverage *coverage, bool last)
{
	struct tracer_shared *shared = coverage->shared;
	uint32_t posted = shared->launches_posted;
	if (posted == coverage->launches_seen && !last)
		return;
	coverage->launches_seen = posted;
	for (size_t i = 0; i < TRACER_LAUNCHES; i++) {
		if (shared->launches[i].state == RING_READY) {
			add_launch(coverage, &shared->launches[i]);
			shared->launches[i].state = RING_FREE;
		}
	}
}

static const struct launch *launch_after(const struct history *history, uint64_t time)
{
	for (size_t i = 0; history && i < history->launch_count; i++) {
		if (history->launches[i].count > 0 && history->launches[i].time > time)
			return &history->launches[i];
	}
	return NULL;
}

void coverage_damage(struct coverage *coverage)
{
	coverage->damaged = true;
}

static void figure(const struct feed *feed, const char *name, uint64_t count)
{
	struct trace_figure payload = { count };
	snprintf(payload.name, sizeof payload.name, "%s", name);
	feed_put(feed, (struct trace_chunk){ TRACE_CHUNK_FIGURE, sizeof payload }, &payload);
}

/* The figures are wrong if they lack the workload itself, or are only those of its shells. */
static void note_unseen(const struct coverage *coverage, const struct feed *feed,
			const struct unseen *unseen, const char *kind, const char *explanation)
{
	if (!unseen->count)
		return;
	AUTO_FREE char *others =
		xasprintf(" (the same goes for %zu more of the processes)", unseen->count - 1);
	feed_note(feed, unseen->includes_workload || !coverage->saw_real_program, kind,
		  "the allocations of %s were not seen%s: %s", unseen->example,
		  unseen->count > 1 ? others : "", explanation);
}

enum obstacle { STATIC_BINARY, FOREIGN_BINARY, SETUID_BINARY, NOT_PRELOADED, OBSTACLES };

static enum obstacle find_obstacle(const char *program)
{
	AUTO_FREE char *path = path_find_program(program, getenv("PATH"), ".");
	struct stat status;
	if (path && program_is_static(path))
		return STATIC_BINARY;
	AUTO_FREE char *foreign = path ? program_why_foreign(path) : NULL;
	if (foreign)
		return FOREIGN_BINARY;
	if (path && stat(path, &status) == 0 && status.st_mode & (S_ISUID | S_ISGID))
		return SETUID_BINARY;
	return NOT_PRELOADED;
}

static void note_untraced(const struct coverage *coverage, const struct feed *feed)
{
	static const char *const notes[OBSTACLES][2] = {
		{ "static_binary", "it is linked statically; link it dynamically, or " OWN_TRACE },
		{ "foreign_binary", "it is built for another C library or machine; build it with "
				    "this host's usual compiler, or " OWN_TRACE },
		{ "setuid_binary", "it is setuid or setgid, so the loader preloads nothing; "
				   "profile a copy without those bits" },
		{ "untraced_program",
		  "the tracer did not start in it; see that it gets LD_PRELOAD and " RING_VARIABLE
		  ", runs as the same user in the same IPC namespace, and uses this host's glibc" },
	};
	struct unseen unseen[OBSTACLES] = { 0 };
	for (const struct history *history = coverage->histories; history;
	     history = history->hh.next) {
		const struct launch *launch = launch_after(history, history->last_image);
		if (launch)
			add_unseen(coverage, &unseen[find_obstacle(launch->program)], history->pid,
				   launch->program);
	}
	for (size_t i = 0; i < OBSTACLES; i++) {
		note_unseen(coverage, feed, &unseen[i], notes[i][0], notes[i][1]);
		free(unseen[i].example);
	}
}

static void note_verification(const struct tracer_shared *shared, const struct feed *feed)
{
	uint64_t verified = shared->counters[TRACER_VERIFIED_STACKS];
	uint64_t mismatched = shared->counters[TRACER_MISMATCHED_STACKS];
	figure(feed, "verified_stacks", verified);
	if (!verified) {
		feed_note(feed, false, "nothing_verified",
			  "verify compared no stack: that takes libunwind.so.8, the x86-64 fast "
			  "path, "
			  "and a program that allocates");
		return;
	}
	figure(feed, "mismatched_stacks", mismatched);
	if (mismatched)
		feed_note(feed, true, "stack_mismatch",
			  "libunwind disagreed on %" PRIu64 " of %" PRIu64
			  " stacks; set the option portable to use libunwind alone",
			  mismatched, verified);
}

void coverage_report(const struct coverage *coverage, const struct tracer_settings *settings,
		     const struct feed *feed)
{
	const struct tracer_shared *shared = coverage->shared;
	uint64_t missed = shared->counters[TRACER_MISSED_CALLS];
	uint64_t threads = coverage->segment->ring->untraced_threads;
	note_untraced(coverage, feed);
	note_unseen(coverage, feed, &coverage->own_allocator, "built_in_allocator",
		    "it has a malloc of its own; link the allocator as a shared library, or report "
		    "its blocks with <profrun/mark.h>");
	note_unseen(coverage, feed, &coverage->sanitized, "sanitizer_build",
		    "a sanitizer has replaced its allocator; profile a build without -fsanitize");
	if (settings->verify)
		note_verification(shared, feed);
	if (missed)
		feed_note(feed, false, "missed_calls",
			  "%" PRIu64
			  " calls were not recorded, because a signal handler made or left "
			  "them in the middle of another; keep malloc, marks and longjmp out of "
			  "asynchronous handlers",
			  missed);
	if (threads)
		feed_note(feed, true, "untraced_threads",
			  "%" PRIu64 " threads were not traced, because more than %" PRIu32
			  " ran at once or there was no memory for their state; raise max_threads",
			  threads, coverage->segment->settings.writers);
	if (shared->counters[TRACER_HIDDEN_HEAPS])
		feed_note(feed, false, "hidden_heap",
			  "a library has a malloc that cannot be traced, because it was loaded "
			  "with dlmopen, or with RTLD_DEEPBIND beside another allocator than "
			  "libc's; load it with a plain dlopen");
	if (coverage->damaged)
		feed_note(feed, true, "trace_overwritten",
			  "the workload wrote over the tracer's memory; look for the stray write "
			  "with "
			  "a sanitizer");
}
