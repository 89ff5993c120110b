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
#include "lib/valgrind/exec_hook.h"
#include "lib/valgrind/launch.h"
#include "lib/valgrind/peak.h"
#include "plugins/massif/reader.h"

#define AT_EXIT "at_exit" /* the main process's second file */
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
	valgrind_pad_environment(job);
	valgrind_begin_command(job, "massif");
	valgrind_take_snapshots(job);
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

/* What massif wrote of one image. */
struct files {
	struct massif_file run, at_exit;
	int64_t peak;
};

static void files_free(struct files *files)
{
	massif_file_free(&files->run);
	massif_file_free(&files->at_exit);
	*files = (struct files){ 0 };
}

/* `stem` is NULL for a file that came alone. */
static bool files_read(struct files *files, const char *output, const char *stem,
		       struct error *error)
{
	if (!massif_file_read(&files->run, output, SIZE_MAX, error))
		return false;
	AUTO_FREE char *path = stem ? xasprintf("%s" EXIT_EXTENSION, stem) : NULL;
	/* Its first snapshot is of bytes, and its second of blocks. */
	if (path && !massif_file_read(&files->at_exit, path, 1, NULL)) {
		massif_file_free(&files->at_exit);
		files->at_exit = (struct massif_file){ 0 };
	}
	files->peak = files->at_exit.largest_bytes > files->run.largest_bytes
			      ? files->at_exit.largest_bytes
			      : files->run.largest_bytes;
	return true;
}

static double measure(const struct valgrind_process *process)
{
	AUTO_MASSIF_FILE struct massif_file file = { 0 };
	return process->output_path && massif_file_read(&file, process->output_path, SIZE_MAX, NULL)
		       ? (double)file.largest_bytes
		       : NAN;
}

static bool measures_heap(const struct massif_file *file)
{
	return !strstr(file->options, "--heap=no");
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
		if (measures_heap(file))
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
	return valgrind_frames_start_threads(file->tree.frames, file->tree.count);
}

/* A static program may have no names, or threads that do not come from libc. */
static bool would_show_threads(const struct massif_file *file, const char *program)
{
	return depth_limit(file) >= VALGRIND_THREAD_START_DEPTH &&
	       !(program && program_is_static(program));
}

static void write_peak(profrun_job *job, const struct massif_file *file,
		       const struct massif_file *at_exit, double peak, uint32_t flags)
{
	job->metric(job, "peak_bytes", peak, "bytes", PROFRUN_LOWER | flags);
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

/* Only for a file of stacks alone. Beside a heap, massif finds the peak of the two together. */
static void write_stack_peak(profrun_job *job, const struct massif_file *file, uint32_t flags)
{
	int64_t most = 0;
	for (size_t i = 0; i < file->count; i++)
		if (file->snapshots[i].stack_bytes > most)
			most = file->snapshots[i].stack_bytes;
	if (most)
		job->metric(job, "peak_stack_bytes", (double)most, "bytes",
			    PROFRUN_LOWER | (flags & PROFRUN_PARTIAL));
}

/* Sets the image's figure. Gives its peak, or 0 for a child that only went on to an exec. */
static double read_image(struct valgrind_image *image, struct files *files, struct error *error)
{
	if (!files_read(files, image->output, image->stem, error))
		return NAN;
	image->figure = (double)files->peak;
	if (!image->stem_at_fork)
		return image->figure;
	AUTO_FREE char *path = xasprintf("%s" OUTPUT_EXTENSION, image->stem_at_fork);
	CLEANUP(files_free) struct files at_fork = { 0 };
	if (!files_read(&at_fork, path, image->stem_at_fork, NULL))
		return image->figure;
	image->figure =
		fmax((double)(files->peak - at_fork.peak),
		     (double)(files->at_exit.largest_bytes - at_fork.at_exit.largest_bytes));
	return image->was_replaced && image->figure <= 0 ? 0 : (double)files->peak;
}

static void move_exit_file(profrun_job *job, const struct valgrind_image *image)
{
	if (!image->stem)
		return;
	AUTO_FREE char *path = xasprintf("%s" EXIT_EXTENSION, image->stem);
	rename(path, job->path(job, AT_EXIT));
	rmdir(job->path(job, VALGRIND_FOLDER)); /* if that was the only process */
}

static enum profrun_state write_results(profrun_job *job, const struct files *files,
					const char *program, uint32_t flags)
{
	const struct massif_file *file = &files->run;
	const struct massif_file *at_exit = files->at_exit.count ? &files->at_exit : NULL;
	write_series(job, file, at_exit);
	if (!measures_heap(file)) {
		write_stack_peak(job, file, flags);
		job->caveat(job, "heap_not_measured",
			    "massif ran with --heap=no, so there are no figures of the heap; for "
			    "those, leave that option out");
		return PROFRUN_OK;
	}
	write_peak(job, file, at_exit, (double)files->peak, flags);
	write_stacks(job, file, at_exit, files->peak);
	if (strstr(file->options, "--pages-as-heap=yes"))
		return PROFRUN_OK;
	return heap_check_evidence(job,
				   &(struct heap_evidence){ .allocated_bytes = NAN,
							    .peak_bytes = (double)files->peak,
							    .tool_rss_bytes = VALGRIND_RSS_BYTES,
							    .program = program });
}

static enum profrun_state summarize_files(profrun_job *job, const struct valgrind_tool *tool,
					  struct valgrind_tree *tree, struct files *files)
{
	AUTO_ERROR struct error error = { 0 };
	AUTO_FREE double *peaks = xcalloc(tree->count, sizeof *peaks);
	bool repeats = true;
	for (size_t i = 0; i < tree->count; i++) {
		struct valgrind_image *image = &tree->images[i];
		peaks[i] = read_image(image, &files[i], image == tree->root ? &error : NULL);
		repeats = repeats && !isnan(peaks[i]) &&
			  would_show_threads(&files[i].run, image->program) &&
			  !started_threads(&files[i].run) && !started_threads(&files[i].at_exit);
	}
	const struct massif_file *root = &files[tree->root - tree->images].run;
	/* Its snapshots are several figures of one moment, and some of them are not bytes. */
	if (!error.message && str_starts(root->options, "xtree."))
		error_format(&error,
			     "%s:1: this is a report of --xtree-memory, and not the file that "
			     "--massif-out-file names",
			     tree->root->output);
	if (error.message)
		return valgrind_refuse_file(job, &error);
	valgrind_check_command(job, &tree->run, root->command,
			       valgrind_frames_in_launcher(root->tree.frames, root->tree.count));
	enum profrun_state state = valgrind_tree_finish(job, tool, tree);
	move_exit_file(job, tree->main);
	if (state != PROFRUN_OK)
		return state;
	struct valgrind_peak peak = valgrind_find_peak(job, tree, peaks,
						       job->number(job, "pages_as_heap")
							       ? VALGRIND_LAUNCHER_MAPPED_BYTES
							       : VALGRIND_LAUNCHER_HEAP_BYTES);
	tree->is_partial |= peak.is_partial;
	return write_results(job, &files[peak.image], tree->images[peak.image].program,
			     valgrind_tree_flags(tree, repeats));
}

static enum profrun_state summarize(profrun_job *job)
{
	const struct valgrind_tool tool = { .name = "massif",
					    .figure = &heap_columns[HEAP_PEAK],
					    .measure = measure,
					    .needs_dynamic_linking =
						    !job->number(job, "pages_as_heap") };
	AUTO_VALGRIND_TREE struct valgrind_tree tree = { 0 };
	enum profrun_state state = valgrind_tree_open(job, &tool, &tree);
	if (state != PROFRUN_OK)
		return state;
	AUTO_FREE struct files *files = xcalloc(tree.count, sizeof *files);
	state = summarize_files(job, &tool, &tree, files);
	for (size_t i = 0; i < tree.count; i++)
		files_free(&files[i]);
	return state;
}

static const struct profrun_option options[] = {
	{ "pages_as_heap", PROFRUN_BOOL, "no",
	  "measure every mapped page, not only what malloc gives" },
	{ "time_unit", PROFRUN_CHOICE, "instructions",
	  "the time axis: instructions run, or bytes allocated and freed", "instructions|bytes" },
	{ "snapshots", PROFRUN_INT, "100", "the most points on the curve", "10..1000" },
	{ "depth", PROFRUN_INT, "64", "the most calls kept in a stack", "1..200" },
	VALGRIND_KEEP_ENV_OPTION,
	VALGRIND_OPTIONS,
	{ NULL },
};

#define COUNTED (PROFRUN_LOWER | PROFRUN_EXACT | PROFRUN_GATED | PROFRUN_PARTIAL)
static const struct profrun_column metrics[] = {
	{ "peak_bytes", "bytes", COUNTED },
	{ "peak_stack_bytes", "bytes", PROFRUN_LOWER | PROFRUN_PARTIAL },
	{ NULL },
};

PROFRUN_LANE(.name = "massif", .version = PACKAGE_VERSION,
	     .summary = "the heap over time and the stacks at its peak, from valgrind's massif",
	     .options = options, .plan = plan, .wrapArgv = wrap_argv, .summarize = summarize,
	     .metrics = metrics);
