/* The dhat lane: heap allocations, copies or ad hoc events, counted by valgrind's DHAT. */
#include <math.h>
#include <string.h>

#include "lib/base/text.h"
#include "lib/heap/evidence.h"
#include "lib/valgrind/exec_hook.h"
#include "lib/valgrind/launch.h"
#include "lib/valgrind/peak.h"
#include "plugins/dhat/sites.h"

#define EXACT_LOWER (PROFRUN_LOWER | PROFRUN_EXACT)

static const struct profrun_column copy_columns[] = { { "copies", "count", EXACT_LOWER },
						      { "copied_bytes", "bytes", EXACT_LOWER },
						      { NULL } };
/* Only the program knows whether more of its events is better. */
static const struct profrun_column ad_hoc_columns[] = { { "events", "count", PROFRUN_EXACT },
							{ "units", "count", PROFRUN_EXACT },
							{ NULL } };

static const struct {
	const char *option, *profile;
	const struct profrun_column *columns;
} modes[] = {
	[DHAT_HEAP] = { "heap", "heap", heap_columns },
	[DHAT_COPY] = { "copy", "copies", copy_columns },
	[DHAT_AD_HOC] = { "ad-hoc", "events", ad_hoc_columns },
};

/* NaN where the capture has no such figure. */
struct totals {
	enum dhat_mode mode;
	double figures[DHAT_LIFETIMES];
	bool may_have_threads;
	bool peak_is_partial;
};

static enum dhat_mode chosen_mode(profrun_job *job)
{
	for (size_t mode = 0; mode < COUNT_OF(modes); mode++)
		if (key_equal(job->option(job, "mode"), modes[mode].option))
			return mode;
	return DHAT_HEAP;
}

static enum profrun_state plan(profrun_job *job)
{
	return valgrind_plan(job, "dhat");
}

static enum profrun_state wrap_argv(profrun_job *job, const char *const *argv)
{
	valgrind_pad_environment(job);
	valgrind_begin_command(job, "dhat");
	valgrind_take_snapshots(job);
	job->arg(job, "--mode=%s", modes[chosen_mode(job)].option);
	job->arg(job, "--num-callers=%d", (int)job->number(job, "depth"));
	valgrind_end_command(job, argv);
	return PROFRUN_OK;
}

static double logged_number(const struct valgrind_process *process, const char *label)
{
	const char *text = valgrind_process_said(process, label);
	return valgrind_next_number(&text);
}

/* Gives DHAT_HEAP also for a log that stops at its total, and so does not show its mode. */
static enum dhat_mode logged_mode(const struct valgrind_process *process)
{
	const struct strlist *lines = &process->last_lines;
	for (size_t i = 0; i < lines->count; i++) {
		if (!str_starts(lines->items[i], "Total:"))
			continue;
		if (strstr(lines->items[i], " units in "))
			return DHAT_AD_HOC;
		if (str_equal(lines->items[i + 1], ""))
			return DHAT_COPY;
	}
	return DHAT_HEAP;
}

static struct totals logged_totals(profrun_job *job, const struct valgrind_process *process)
{
	struct totals totals = { job->fact(job, "offline") ? logged_mode(process)
							   : chosen_mode(job) };
	const char *total = valgrind_process_said(process, "Total:");
	totals.figures[DHAT_BYTES] = valgrind_next_number(&total);
	totals.figures[DHAT_BLOCKS] = valgrind_next_number(&total);
	totals.figures[DHAT_PEAK_BYTES] = logged_number(process, "At t-gmax:");
	totals.figures[DHAT_END_BYTES] = logged_number(process, "At t-end:");
	totals.figures[DHAT_READ_BYTES] = logged_number(process, "Reads:");
	totals.figures[DHAT_WRITTEN_BYTES] = logged_number(process, "Writes:");
	return totals;
}

static double measure(const struct valgrind_process *process)
{
	double bytes = logged_number(process, "Total:");
	if (!isnan(bytes) || !process->output_path)
		return bytes;
	CLEANUP(dhat_file_free) struct dhat_file file = { 0 };
	return dhat_file_read(&file, process->output_path, NULL) ? (double)file.totals[DHAT_BYTES]
								 : NAN;
}

static enum profrun_state write_totals(profrun_job *job, const struct totals *totals,
				       const struct valgrind_tree *tree)
{
	if (totals->mode == DHAT_COPY && tree->run.process && tree->run.process->is_unseen) {
		job->caveat(job, "static_binary",
			    "%s is linked statically, so its calls to memcpy and the like cannot "
			    "be seen; link it dynamically",
			    tree->run.program);
		return PROFRUN_EVIDENCE_INVALID;
	}
	const double *figures = totals->figures;
	const struct profrun_column *columns = modes[totals->mode].columns;
	uint32_t flags = valgrind_tree_flags(tree, !totals->may_have_threads);
	for (size_t i = 0; columns[i].name; i++)
		job->metric(job, columns[i].name, figures[i], columns[i].unit,
			    totals->mode == DHAT_AD_HOC ? flags & ~(uint32_t)PROFRUN_GATED
			    : i == DHAT_PEAK_BYTES && totals->peak_is_partial
				    ? PROFRUN_LOWER | PROFRUN_GATED | PROFRUN_PARTIAL
				    : PROFRUN_LOWER | flags);
	if (totals->mode != DHAT_HEAP)
		return PROFRUN_OK;
	job->metric(job, "read_bytes", figures[DHAT_READ_BYTES], "bytes", PROFRUN_LOWER | flags);
	job->metric(job, "written_bytes", figures[DHAT_WRITTEN_BYTES], "bytes",
		    PROFRUN_LOWER | flags);
	return heap_check_evidence(job,
				   &(struct heap_evidence){ .allocated_bytes = figures[DHAT_BYTES],
							    .peak_bytes = figures[DHAT_PEAK_BYTES],
							    .tool_rss_bytes = VALGRIND_RSS_BYTES,
							    .program = tree->main->program });
}

/* Leaves in `file` what is the image's own, which is nothing if that cannot be told. */
static void read_image(struct valgrind_image *image, struct dhat_file *file, struct error *error)
{
	bool is_known = dhat_file_read(file, image->output, error);
	if (is_known && image->stem_at_fork) {
		AUTO_FREE char *path = xasprintf("%s" OUTPUT_EXTENSION, image->stem_at_fork);
		CLEANUP(dhat_file_free) struct dhat_file at_fork = { 0 };
		is_known = dhat_file_read(&at_fork, path, NULL);
		image->inheritance_unknown = !is_known;
		if (is_known)
			dhat_file_subtract(file, &at_fork);
	}
	if (!is_known) {
		dhat_file_free(file);
		*file = (struct dhat_file){ 0 };
		return;
	}
	if (image->was_replaced) /* an exec frees every block */
		dhat_file_drop(file, DHAT_END_BYTES);
	image->figure = (double)file->totals[DHAT_BYTES];
}

/* Gives whether the peak is partial. */
static bool keep_one_peak(profrun_job *job, const struct valgrind_tree *tree,
			  struct dhat_file *files)
{
	AUTO_FREE double *peaks = xcalloc(tree->count, sizeof *peaks);
	for (size_t i = 0; i < tree->count; i++)
		if (files[i].totals[DHAT_BLOCKS])
			peaks[i] = (double)files[i].totals[DHAT_PEAK_BYTES];
	struct valgrind_peak peak =
		valgrind_find_peak(job, tree, peaks, VALGRIND_LAUNCHER_HEAP_BYTES);
	for (size_t i = 0; i < tree->count; i++)
		if (i != peak.image)
			dhat_file_drop(&files[i], DHAT_PEAK_BYTES);
	return peak.is_partial;
}

static struct totals add_up(profrun_job *job, const struct valgrind_tree *tree,
			    struct dhat_file *files)
{
	const struct dhat_file *root = &files[tree->root - tree->images];
	struct totals totals = { root->mode };
	totals.peak_is_partial = keep_one_peak(job, tree, files);
	totals.may_have_threads = job->number(job, "depth") < VALGRIND_THREAD_START_DEPTH;
	for (const struct dhat_file *file = files; file < files + tree->count; file++) {
		totals.may_have_threads |=
			valgrind_frames_start_threads(file->frames, file->frame_count);
		for (size_t i = 0; i < COUNT_OF(totals.figures); i++)
			totals.figures[i] += dhat_file_has(root, i) ? (double)file->totals[i] : NAN;
	}
	return totals;
}

static enum profrun_state summarize_files(profrun_job *job, const struct valgrind_tool *tool,
					  struct valgrind_tree *tree, struct dhat_file *files)
{
	AUTO_ERROR struct error error = { 0 };
	for (size_t i = 0; i < tree->count; i++)
		read_image(&tree->images[i], &files[i],
			   &tree->images[i] == tree->root ? &error : NULL);
	if (error.message)
		return valgrind_refuse_file(job, &error);
	const struct dhat_file *root = &files[tree->root - tree->images];
	if (root->from_rust)
		job->tool(job, "dhat-rs", NULL);
	valgrind_check_command(job, &tree->run, root->command,
			       valgrind_frames_in_launcher(root->frames, root->frame_count));
	enum profrun_state state = valgrind_tree_finish(job, tool, tree);
	if (state != PROFRUN_OK)
		return state;

	struct totals totals = add_up(job, tree, files);
	const struct profrun_column *columns = modes[root->mode].columns;
	const struct profrun_column first_two[] = { columns[0], columns[1], { NULL } };
	dhat_write_profile(job, tree, files, modes[root->mode].profile,
			   root->has_lifetimes ? columns : first_two);
	if (root->mode == DHAT_HEAP)
		dhat_write_waste_tables(job, tree, files);
	return write_totals(job, &totals, tree);
}

static enum profrun_state summarize(profrun_job *job)
{
	const struct valgrind_tool tool = { .name = "dhat",
					    .figure = &modes[chosen_mode(job)].columns[DHAT_BYTES],
					    .measure = measure,
					    .log_suffices = true,
					    .needs_dynamic_linking =
						    chosen_mode(job) != DHAT_AD_HOC };
	AUTO_VALGRIND_TREE struct valgrind_tree tree = { 0 };
	enum profrun_state state = valgrind_tree_open(job, &tool, &tree);
	if (state != PROFRUN_OK)
		return state;
	if (!tree.root->output) {
		valgrind_tree_finish(job, &tool, &tree);
		struct totals totals = logged_totals(job, tree.root->process);
		totals.may_have_threads = true; /* a log does not show them */
		return write_totals(job, &totals, &tree);
	}
	AUTO_FREE struct dhat_file *files = xcalloc(tree.count, sizeof *files);
	state = summarize_files(job, &tool, &tree, files);
	for (size_t i = 0; i < tree.count; i++)
		dhat_file_free(&files[i]);
	return state;
}

static const struct profrun_option options[] = {
	{ "mode", PROFRUN_CHOICE, "heap",
	  "count allocations, bytes copied by memcpy and the like, or the program's own events",
	  "heap|copy|ad-hoc" },
	{ "depth", PROFRUN_INT, "64", "the most calls kept in a stack", "2..500" },
	{ "top", PROFRUN_INT, "20", "the most rows in each table of wasted blocks", "1.." },
	VALGRIND_KEEP_ENV_OPTION,
	VALGRIND_OPTIONS,
	{ NULL },
};

#define COUNTED (PROFRUN_LOWER | PROFRUN_EXACT | PROFRUN_GATED | PROFRUN_PARTIAL)
static const struct profrun_column metrics[] = {
	{ "allocations", "count", COUNTED },
	{ "allocated_bytes", "bytes", COUNTED },
	{ "peak_bytes", "bytes", COUNTED },
	{ "leaked_bytes", "bytes", COUNTED },
	{ "read_bytes", "bytes", COUNTED },
	{ "written_bytes", "bytes", COUNTED },
	{ "copies", "count", COUNTED },
	{ "copied_bytes", "bytes", COUNTED },
	{ "events", "count", PROFRUN_EXACT | PROFRUN_PARTIAL },
	{ "units", "count", PROFRUN_EXACT | PROFRUN_PARTIAL },
	{ NULL },
};

PROFRUN_LANE(.name = "dhat", .version = PACKAGE_VERSION,
	     .summary = "exact heap totals, lifetimes and accesses by stack, from valgrind's DHAT",
	     .options = options, .plan = plan, .wrapArgv = wrap_argv, .summarize = summarize,
	     .metrics = metrics);
