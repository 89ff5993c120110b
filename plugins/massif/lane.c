/* The massif lane: the heap over time and the stacks at its peak, from valgrind's massif.
 *
 * Massif notices a peak only when something is freed, and takes no snapshot at exit, so it can miss
 * any amount of late growth. Live runs therefore ask for the heap at exit in a second file. Its
 * peak is also that of the bytes with their overhead, so the requested bytes may peak at another
 * time. */
#include <math.h>
#include <string.h>

#include "lib/base/file.h"
#include "lib/base/units.h"
#include "lib/heap/evidence.h"
#include "lib/proc/program.h"
#include "lib/valgrind/launch.h"
#include "lib/valgrind/run.h"
#include "plugins/massif/reader.h"

#define EXIT_EXTENSION "exit.ms" /* ".ms" selects massif's format */
#define AT_EXIT "at_exit" /* the measured process's such file */
#define AUTO_MASSIF_FILE CLEANUP(massif_file_free)

enum { MASSIF_DEFAULT_DEPTH = 30 };
#define NOTABLE_OVERHEAD 0.25

static enum profrun_state plan(profrun_job *job)
{
	enum profrun_state state = valgrind_plan(job, "massif");
	job->artifact(job, AT_EXIT, "massif.exit.out", 0);
	return state;
}

static enum profrun_state wrap_argv(profrun_job *job, const char *const *argv)
{
	static const char *const fixed[] = {
		"--heap-admin=0", /* a guess at headers would move the peak */
		"--run-libc-freeres=no", /* what libc keeps for threads shows that there were any */
		"--peak-inaccuracy=0", /* by default, 1% */
		"--threshold=0.01",	 "--xtree-memory=allocs", NULL,
	};
	AUTO_FREE char *at_exit = valgrind_path_pattern(job, EXIT_EXTENSION);
	valgrind_begin_command(job, "massif");
	job->args(job, fixed);
	job->arg(job, "--xtree-memory-file=%s", at_exit);
	job->arg(job, "--pages-as-heap=%s", job->number(job, "pages_as_heap") ? "yes" : "no");
	job->arg(job, "--depth=%d", (int)job->number(job, "depth"));
	job->arg(job, "--max-snapshots=%d", (int)job->number(job, "snapshots"));
	job->arg(job, "--time-unit=%s",
		 key_equal(job->option(job, "time_unit"), "bytes") ? "B" : "i");
	valgrind_end_command(job, argv);
	return PROFRUN_OK;
}

static char *exit_path(const struct valgrind_process *process)
{
	AUTO_FREE char *folder = path_directory(process->log_path);
	return xasprintf("%s/%ld." EXIT_EXTENSION, folder, process->pid);
}

/* Its first snapshot is of bytes, and its second of blocks. */
static bool read_exit_file(struct massif_file *file, const struct valgrind_process *process)
{
	AUTO_FREE char *path = exit_path(process);
	return massif_file_read(file, path, 1, NULL);
}

static double measure(const struct valgrind_process *process)
{
	AUTO_MASSIF_FILE struct massif_file file = { 0 };
	AUTO_MASSIF_FILE struct massif_file at_exit = { 0 };
	if (!process->output_path || !massif_file_read(&file, process->output_path, SIZE_MAX, NULL))
		return NAN;
	return fmax((double)file.largest_bytes,
		    read_exit_file(&at_exit, process) ? (double)at_exit.largest_bytes : 0);
}

static bool take_exit_file(profrun_job *job, struct massif_file *file,
			   const struct valgrind_process *process)
{
	bool found = read_exit_file(file, process);
	AUTO_FREE char *path = exit_path(process);
	rename(path, job->path(job, AT_EXIT));
	rmdir(job->path(job, VALGRIND_FOLDER)); /* if that was the only process */
	return found;
}

static void write_series(profrun_job *job, const struct massif_file *file,
			 const struct massif_file *at_exit)
{
	bool in_ms = str_equal(file->time_unit, "ms"), has_extra = false, has_stacks = false;
	const char *unit = in_ms			     ? "ns"
			   : str_equal(file->time_unit, "B") ? "bytes"
							     : "instructions";
	profrun_set *series = job->series(job, "heap", unit, "bytes");
	job->axes(series, str_equal(unit, "bytes") ? "bytes allocated and freed" : NULL, NULL);
	for (size_t i = 0; i < file->count; i++) {
		has_extra |= file->snapshots[i].extra_bytes > 0;
		has_stacks |= file->snapshots[i].stack_bytes > 0;
	}
	double time = 0;
	for (size_t i = 0; i < file->count; i++) {
		const struct massif_snapshot *snapshot = &file->snapshots[i];
		time = (double)snapshot->time * (in_ms ? 1e6 : 1);
		job->point(series, "heap", time, (double)snapshot->heap_bytes, NAN, NAN);
		if (has_extra)
			job->point(series, "overhead", time, (double)snapshot->extra_bytes, NAN,
				   NAN);
		if (has_stacks)
			job->point(series, "stacks", time, (double)snapshot->stack_bytes, NAN, NAN);
	}
	/* It has no time of its own, and is at most one interval after the last snapshot. */
	if (at_exit && at_exit->largest_bytes != file->snapshots[file->count - 1].heap_bytes)
		job->point(series, "heap", time, (double)at_exit->largest_bytes, NAN, NAN);
}

/* With pages as heap, libc's wrappers of these system calls are the allocator. */
static bool maps_pages(const char *function)
{
	static const char *const names[] = { "mmap", "mmap64", "mremap", "brk", "sbrk" };
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (str_equal(function + strspn(function, "_"), names[i]))
			return true;
	return false;
}

static void write_profile(profrun_job *job, const struct massif_tree *tree, size_t limit)
{
	const struct profrun_column columns[] = { heap_columns[HEAP_PEAK], { NULL } };
	profrun_set *profile = job->profile(job, "peak", columns);
	CLEANUP(valgrind_stack_free) struct valgrind_stack stack = { 0 };
	uint32_t path[MASSIF_DEPTH_LIMIT];
	size_t truncated = 0;
	for (size_t i = 0; i < tree->count; i++) {
		const struct massif_node *node = &tree->nodes[i];
		path[node->depth] = (uint32_t)i;
		if (!node->own_bytes)
			continue;
		valgrind_stack_set(&stack, tree->frames, path + 1, node->depth, limit);
		size_t skipped = 0;
		while (skipped + 1 < stack.depth && maps_pages(stack.frames[skipped].function))
			skipped++;
		job->sample(profile, stack.frames + skipped, stack.depth - skipped,
			    &node->own_bytes, 1);
		truncated += stack.truncated;
	}
	valgrind_report_truncation(job, truncated, "massif's --depth");
}

static size_t depth_limit(const struct massif_file *file)
{
	const char *depth = strstr(file->options, "--depth=");
	return depth ? strtoul(depth + strlen("--depth="), NULL, 10) : MASSIF_DEFAULT_DEPTH;
}

static bool started_threads(const struct massif_file *file)
{
	return file && valgrind_frames_start_threads(file->tree.frames, file->tree.count);
}

/* A static program may have no names, or threads that do not come from libc. */
static bool would_show_threads(const struct massif_file *file, const char *program)
{
	return depth_limit(file) >= VALGRIND_THREAD_START_DEPTH &&
	       !(program && program_is_static(program));
}

static void write_peak(profrun_job *job, const char *program, const struct massif_file *file,
		       const struct massif_file *at_exit, double peak)
{
	bool repeats = would_show_threads(file, program) && !started_threads(file) &&
		       !started_threads(at_exit);
	job->metric(job, "peak_bytes", peak, "bytes",
		    repeats ? heap_columns[HEAP_PEAK].better : PROFRUN_LOWER);
	if (!at_exit) {
		if (peak > 0)
			job->caveat(job, "peak_is_lower_bound",
				    "massif's file can miss a brief peak, and any growth after its "
				    "last snapshot; run the program under the lane, which takes "
				    "those too");
		return;
	}
	double most = fmax(peak, file->largest_total);
	if (most > peak)
		job->interval(job, "peak_bytes", peak, most);
	if (most > peak * (1 + NOTABLE_OVERHEAD))
		job->caveat(
			job, "peak_is_lower_bound",
			"massif finds the peak of the blocks with their padding%s, so at another "
			"moment up to %s may have been requested; for the exact peak, use the "
			"dhat lane",
			strstr(file->options, "--stacks=yes") ? " and the stacks" : "",
			units_format(most, "bytes").text);
}

static void write_stacks(profrun_job *job, const struct massif_file *file,
			 const struct massif_file *at_exit, int64_t peak)
{
	const struct massif_tree *tree = at_exit && at_exit->largest_bytes >= file->largest_bytes
						 ? &at_exit->tree
						 : &file->tree;
	int64_t explained = tree->count ? tree->nodes[0].bytes : 0;
	if (tree->count)
		write_profile(job, tree, depth_limit(file));
	if (explained < peak - peak / 100)
		job->caveat(job, "stacks_not_at_peak",
			    "the largest snapshot has no stacks, and the largest that has them "
			    "holds %s; give valgrind --detailed-freq=1",
			    units_format((double)explained, "bytes").text);
}

static enum profrun_state summarize(profrun_job *job)
{
	const struct valgrind_tool tool = { .name = "massif",
					    .figure = &heap_columns[HEAP_PEAK],
					    .measure = measure,
					    .needs_dynamic_linking =
						    !job->number(job, "pages_as_heap") };
	AUTO_VALGRIND_RUN struct valgrind_run run = { 0 };
	enum profrun_state state = valgrind_run_open(job, &tool, &run);
	if (state != PROFRUN_OK)
		return state;
	AUTO_ERROR struct error error = { 0 };
	AUTO_MASSIF_FILE struct massif_file file = { 0 };
	AUTO_MASSIF_FILE struct massif_file exit_file = { 0 };
	if (!massif_file_read(&file, run.output, SIZE_MAX, &error))
		return valgrind_refuse_file(job, &error);
	const struct massif_file *at_exit =
		run.process && take_exit_file(job, &exit_file, run.process) ? &exit_file : NULL;

	int64_t peak = at_exit && at_exit->largest_bytes > file.largest_bytes
			       ? at_exit->largest_bytes
			       : file.largest_bytes;
	valgrind_check_command(job, file.command,
			       valgrind_frames_in_launcher(file.tree.frames, file.tree.count));
	write_peak(job, run.program, &file, at_exit, (double)peak);
	write_stacks(job, &file, at_exit, peak);
	write_series(job, &file, at_exit);
	if (strstr(file.options, "--pages-as-heap=yes"))
		return PROFRUN_OK;
	return heap_check_evidence(job,
				   &(struct heap_evidence){ .allocated_bytes = NAN,
							    .peak_bytes = (double)peak,
							    .tool_rss_bytes = VALGRIND_RSS_BYTES,
							    .program = run.program });
}

static const struct profrun_option options[] = {
	{ "pages_as_heap", PROFRUN_BOOL, "no",
	  "measure every mapped page, not only what malloc gives" },
	{ "time_unit", PROFRUN_CHOICE, "instructions",
	  "the time axis: instructions run, or bytes allocated and freed", "instructions|bytes" },
	{ "snapshots", PROFRUN_INT, "100", "the most points on the curve", "10..1000" },
	{ "depth", PROFRUN_INT, "64", "the most calls kept in a stack", "1..200" },
	VALGRIND_OPTIONS,
	{ NULL },
};

PROFRUN_LANE(.name = "massif", .version = PACKAGE_VERSION,
	     .summary = "the heap over time and the stacks at its peak, from valgrind's massif",
	     .options = options, .plan = plan, .wrapArgv = wrap_argv, .summarize = summarize);
