#include "lib/valgrind/tree.h"

#include <math.h>
#include <string.h>

#include "lib/base/file.h"
#include "lib/heap/evidence.h"
#include "lib/proc/program.h"
#include "lib/valgrind/diagnose.h"
#include "lib/valgrind/exec_hook.h"
#include "lib/valgrind/launch.h"

/* Only the process that started a program knows from which folder; its forks repeat the command. */
static void name_forks(struct valgrind_tree *tree)
{
	for (size_t i = 0; i < tree->count; i++) {
		struct valgrind_image *child = &tree->images[i];
		for (size_t j = i + tree->count; child->stem_at_fork && --j > i;) {
			const struct valgrind_image *other = &tree->images[j % tree->count];
			if (other->stem_at_fork || !str_equal(other->command, child->command))
				continue;
			free(child->program);
			child->program = xstrdup(other->program);
			break;
		}
		child->is_launcher = child->program && program_is_launcher(child->program);
	}
}

static void add_images(profrun_job *job, struct valgrind_tree *tree,
		       const struct valgrind_process *process, bool was_forked)
{
	const char *folder = job->path(job, VALGRIND_FOLDER);
	for (size_t execs = 0; execs <= process->earlier.count; execs++) {
		struct valgrind_image *image = ARRAY_ADD(tree->images, tree->count);
		image->process = process;
		image->figure = NAN;
		image->was_replaced = execs < process->earlier.count;
		image->command =
			image->was_replaced ? process->earlier.items[execs] : process->command;
		if (image->command)
			image->program = valgrind_program_after(job, process, execs);
		image->stem = image->was_replaced ? xasprintf(NAME_BEFORE_EXEC, folder,
							      process->pid, (int)execs + 1)
						  : xasprintf(NAME_AT_END, folder, process->pid);
		image->output = xasprintf("%s" OUTPUT_EXTENSION, image->stem);
		if (was_forked && execs == 0)
			image->stem_at_fork = xasprintf(NAME_AT_FORK, folder, process->pid);
	}
}

static enum profrun_state open_one_image(profrun_job *job, const struct valgrind_tool *tool,
					 struct valgrind_tree *tree)
{
	struct valgrind_run *run = &tree->run;
	enum profrun_state state = valgrind_run_choose(job, tool, run);
	if (state != PROFRUN_OK)
		return state;
	struct valgrind_image *image = ARRAY_ADD(tree->images, tree->count);
	*image = (struct valgrind_image){ .process = run->process,
					  .program = xstrdup(run->program),
					  .output = xstrdup(run->output),
					  .figure = NAN };
	if (!job->fact(job, "offline"))
		image->stem =
			xasprintf(NAME_AT_END, job->path(job, VALGRIND_FOLDER), run->process->pid);
	tree->root = tree->main = image;
	return PROFRUN_OK;
}

enum profrun_state valgrind_tree_open(profrun_job *job, const struct valgrind_tool *tool,
				      struct valgrind_tree *tree)
{
	const struct valgrind_log *log = &tree->run.log;
	enum profrun_state state = valgrind_run_read(job, tool, &tree->run);
	if (state != PROFRUN_OK)
		return state;
	tree->may_vary = log->count > 1 || job->fact(job, "load") || job->fact(job, "stopped");
	const struct valgrind_process *first = valgrind_first_process(job, log);
	if (job->fact(job, "offline") || !first || (log->count == 1 && !first->earlier.count))
		return open_one_image(job, tool, tree);

	bool is_spoiled = valgrind_spoiled_run(job, log);
	if (is_spoiled || isnan(tool->measure(first)) || !first->output_path) {
		valgrind_move_to_artifacts(job, &tree->run, first);
		if (!is_spoiled)
			valgrind_explain_no_figures(job, tool->name, first);
		return PROFRUN_TOOL_FAILED;
	}
	add_images(job, tree, first, false);
	size_t root = tree->count - 1;
	for (size_t i = 0; i < log->count; i++)
		if (&log->processes[i] != first)
			add_images(job, tree, &log->processes[i], true);
	tree->root = &tree->images[root];
	name_forks(tree);
	return PROFRUN_OK;
}

/* Why an image is missing from the sum. A later cause outranks an earlier one. */
enum gap { NO_GAP, OUTLIVED, LOST_AT_EXEC, INHERITED, NO_FIGURES, STATIC, GO, GAP_COUNT };

static const struct {
	const char *note, *kind, *cause, *remedy;
} gaps[GAP_COUNT] = {
	[NO_GAP] = { "" },
	[OUTLIVED] = { "outlived the workload, and was ended" }, /* the core has the caveat */
	[LOST_AT_EXEC] = { "lost its figures at an exec", "counts_lost_at_exec",
			   "called exec where the lane could not save its figures first",
			   "link it dynamically, and call exec through libc" },
	[INHERITED] = { "cannot be told from its parent", "forked_children",
			"was forked where the lane could not tell its figures from its parent's",
			"link it dynamically, and start children by libc's fork or posix_spawn" },
	[NO_FIGURES] = { "left no figures", "processes_unmeasured",
			 "had a process that left no figures",
			 "have the workload wait for every process, end none by SIGKILL, and let "
			 "valgrind follow them all" },
	[STATIC] = { "linked statically, so not seen", "static_binary",
		     "is linked statically, which hides its calls to libc", "link it dynamically" },
	[GO] = { "written in Go, so its own heap is not seen", "allocator_traffic_partly_observed",
		 "is a Go program, whose heap does not come from malloc", HEAP_GO_REMEDY },
};

static enum gap find_gap(profrun_job *job, const struct valgrind_tool *tool,
			 const struct valgrind_image *image)
{
	if (tool->needs_dynamic_linking && image->program && heap_is_go_program(image->program))
		return GO;
	if (tool->needs_dynamic_linking && !(image->figure > 0) && image->program &&
	    strchr(image->program, '/') && program_is_static(image->program))
		return STATIC;
	if (isnan(image->figure))
		return image->inheritance_unknown ? INHERITED
		       : image->was_replaced	  ? LOST_AT_EXEC
						  : NO_FIGURES;
	const char *left = job->fact(job, "left_behind"), *signal = image->process->signal;
	return left && !str_equal(left, "0") && signal && strstr(signal, "SIGTERM") ? OUTLIVED
										    : NO_GAP;
}

static const char *describe(const struct valgrind_image *image)
{
	return image->command ? image->command : "a forked child";
}

/* Its files are the ones that a user would open: a program's before a shell's, then the largest. */
static const struct valgrind_image *choose_main(const struct valgrind_tree *tree)
{
	const struct valgrind_image *best = tree->root;
	for (size_t i = 0; i < tree->count; i++) {
		const struct valgrind_image *image = &tree->images[i];
		if (image->was_replaced || !(image->figure > 0))
			continue;
		if (image->is_launcher == best->is_launcher ? image->figure > best->figure
							    : best->is_launcher)
			best = image;
	}
	return best;
}

static void write_row(profrun_job *job, profrun_set *table, const struct valgrind_tree *tree,
		      const struct valgrind_image *image, enum gap gap)
{
	AUTO_FREE char *pid = xasprintf("%ld", image->process->pid);
	const char *note = gap			 ? gaps[gap].note
			   : image == tree->main ? "main"
			   : image->was_replaced ? "until it called exec"
			   : image->stem_at_fork ? "forked"
						 : "";
	const struct profrun_cell cells[] = { { describe(image) },
					      { pid },
					      { .number = gap == STATIC ? NAN : image->figure },
					      { note } };
	job->row(table, cells, COUNT_OF(cells));
}

enum profrun_state valgrind_tree_finish(profrun_job *job, const struct valgrind_tool *tool,
					struct valgrind_tree *tree)
{
	if (tree->count == 1) {
		tree->is_partial = tree->run.is_partial;
		return PROFRUN_OK;
	}
	tree->main = choose_main(tree);
	valgrind_move_to_artifacts(job, &tree->run, tree->main->process);
	valgrind_report_crash(job, &tree->run.log, tree->main->process);
	if (tool->needs_dynamic_linking && !heap_check_language(job, tree->main->program))
		return PROFRUN_EVIDENCE_INVALID;

	const struct profrun_column columns[] = { { "command" },
						  { "pid" },
						  { tool->figure->name, tool->figure->unit },
						  { "note" },
						  { NULL } };
	profrun_set *table = job->table(job, "processes", columns);
	const struct valgrind_image *examples[GAP_COUNT] = { NULL };
	bool saw_a_program = false;
	for (size_t i = 0; i < tree->count; i++) {
		const struct valgrind_image *image = &tree->images[i];
		enum gap gap = find_gap(job, tool, image);
		write_row(job, table, tree, image, gap);
		examples[gap] = image;
		tree->is_partial |= gap != NO_GAP;
		saw_a_program |= gap < STATIC && !image->is_launcher;
	}
	for (enum gap gap = NO_GAP; gap < GAP_COUNT; gap++)
		if (examples[gap] && gaps[gap].kind)
			job->caveat(job, gaps[gap].kind,
				    "`%.200s` %s, so the totals are partial (see the table "
				    "`processes`); %s",
				    describe(examples[gap]), gaps[gap].cause, gaps[gap].remedy);
	/* The shell must not stand in for a program that could not be seen. */
	return (examples[STATIC] || examples[GO]) && !saw_a_program ? PROFRUN_EVIDENCE_INVALID
								    : PROFRUN_OK;
}

void valgrind_tree_free(struct valgrind_tree *tree)
{
	for (size_t i = 0; i < tree->count; i++) {
		free(tree->images[i].program);
		free(tree->images[i].stem);
		free(tree->images[i].output);
		free(tree->images[i].stem_at_fork);
	}
	free(tree->images);
	valgrind_run_free(&tree->run);
}

uint32_t valgrind_tree_flags(const struct valgrind_tree *tree, bool repeats)
{
	if (tree->is_partial)
		return PROFRUN_GATED | PROFRUN_PARTIAL;
	return PROFRUN_GATED | (repeats && !tree->may_vary ? PROFRUN_EXACT : 0);
}

void valgrind_tree_label(profrun_job *job, profrun_set *profile, const struct valgrind_tree *tree,
			 const struct valgrind_image *image)
{
	if (tree->count > 1)
		job->label(profile, "process", image->program ? path_base(image->program) : NULL);
}
