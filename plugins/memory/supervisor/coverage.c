#include "plugins/memory/supervisor/coverage.h"

#include <inttypes.h>
#include <string.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/heap/evidence.h"
#include "lib/proc/program.h"
#include "lib/ring/launches.h"

#define OWN_TRACE "have it write its own trace, with source: workload"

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
	struct launches *launches;
	struct unseen own_allocator, sanitized, in_go;
	bool saw_real_program, damaged;
};

struct coverage *coverage_new(const struct segment *segment, int workload_pid, const char *program)
{
	struct coverage *coverage = xmalloc(sizeof *coverage);
	*coverage = (struct coverage){ segment,
				       ring_lane_bytes(segment->ring, &segment->settings),
				       { ring_pid_space(), (uint64_t)workload_pid } };
	coverage->launches =
		launches_new(&coverage->shared->launches, segment, workload_pid, program);
	return coverage;
}

void coverage_free(struct coverage *coverage)
{
	launches_free(coverage->launches);
	free(coverage->own_allocator.example);
	free(coverage->sanitized.example);
	free(coverage->in_go.example);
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
	launches_note_arrival(coverage->launches, image->pid, image->began);
	if (image->flags & IMAGE_SANITIZED)
		add_unseen(coverage, &coverage->sanitized, image->pid, image->program);
	else if (image->flags & IMAGE_OWN_ALLOCATOR)
		add_unseen(coverage, &coverage->own_allocator, image->pid, image->program);
	else if (heap_is_go_program(image->program))
		add_unseen(coverage, &coverage->in_go, image->pid, image->program);
	else if (!coverage->saw_real_program)
		coverage->saw_real_program = !program_is_launcher(image->program);
}

void coverage_launches(struct coverage *coverage, bool last)
{
	launches_take(coverage->launches, last);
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

static void note_untraced(struct coverage *coverage, const struct feed *feed)
{
	static const char *const notes[LAUNCH_OBSTACLES][2] = {
		{ "static_binary", "it is linked statically; link it dynamically, or " OWN_TRACE },
		{ "foreign_binary", "it is built for another C library or machine; build it with "
				    "this host's usual compiler, or " OWN_TRACE },
		{ "setuid_binary", "it is setuid or setgid, so the loader preloads nothing; "
				   "profile a copy without those bits" },
		{ "untraced_program",
		  "the tracer did not start in it; see that it gets LD_PRELOAD and " RING_VARIABLE
		  ", runs as the same user in the same IPC namespace, and uses this host's glibc" },
	};
	struct unseen unseen[LAUNCH_OBSTACLES] = { 0 };
	for (struct unseen_launch launch = { 0 };
	     launches_next_unseen(coverage->launches, &launch);)
		add_unseen(coverage,
			   heap_is_go_program(launch.program) ? &coverage->in_go
							      : &unseen[launch.obstacle],
			   launch.pid, launch.program);
	for (size_t i = 0; i < LAUNCH_OBSTACLES; i++) {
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

void coverage_report(struct coverage *coverage, const struct tracer_settings *settings,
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
	note_unseen(coverage, feed, &coverage->in_go, "go_program",
		    "it is a Go program, whose heap does not come from malloc; " HEAP_GO_REMEDY);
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
			  "with dlmopen, or with RTLD_DEEPBIND beside a library that replaces or "
			  "wraps "
			  "libc's malloc; load it with a plain dlopen");
	if (coverage->damaged)
		feed_note(feed, true, "trace_overwritten",
			  "the workload wrote over the tracer's memory; look for the stray write "
			  "with "
			  "a sanitizer");
}
