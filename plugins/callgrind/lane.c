/* The callgrind lane: the instructions that a workload runs, and their share by function. */
#include <math.h>

#include "lib/base/lines.h"
#include "lib/base/units.h"
#include "lib/valgrind/launch.h"
#include "plugins/callgrind/functions.h"
#include "plugins/callgrind/libc_calls.h"
#include "plugins/callgrind/sum.h"

static const struct profrun_column instructions = { "instructions", "count",
						    PROFRUN_LOWER | PROFRUN_EXACT };

static enum profrun_state plan(profrun_job *job)
{
	return valgrind_plan(job, "callgrind");
}

static const char *variable(profrun_job *job, const char *name)
{
	AUTO_FREE char *key = xasprintf("env.%s", name);
	return job->fact(job, key);
}

static bool collects_a_part(profrun_job *job)
{
	const char *extra = job->option(job, "valgrind_args");
	return job->option(job, "collect") ||
	       (extra && (strstr(extra, "--toggle-collect=") || strstr(extra, "-atstart=no")));
}

static void dump_before(profrun_job *job, const char *const *functions)
{
	for (; *functions; functions++)
		job->arg(job, "--dump-before=%s", *functions);
}

static enum profrun_state wrap_argv(profrun_job *job, const char *const *argv)
{
	static const char *const without_tunables[] = { "--toggle-collect=*__tunables_init",
							"--collect-atstart=yes", NULL };
	/* Fixed caches, since valgrind would copy the host's. */
	static const char *const caches[] = { "--cache-sim=yes", "--I1=32768,8,64",
					      "--D1=32768,8,64", "--LL=8388608,16,64", NULL };
	valgrind_pad_environment(job);
	valgrind_begin_command(job, "callgrind");
	job->arg(job, "--combine-dumps=yes"); /* one file for each program */
	/* A dump starts the counts again from 0, so a child inherits none, and an exec loses none.
	 */
	dump_before(job, callgrind_fork_functions);
	dump_before(job, callgrind_exec_functions);
	/* The loader compares each variable's name with its own, at a cost that padding cannot fix.
	 */
	if (!collects_a_part(job) && !job->number(job, "keep_env"))
		job->args(job, without_tunables);
	job->arg(job, "--separate-callers=%d", (int)job->number(job, "callers"));
	if (job->number(job, "cache_sim"))
		job->args(job, caches);
	if (job->number(job, "branch_sim"))
		job->arg(job, "--branch-sim=yes");
	if (job->option(job, "collect"))
		job->arg(job, "--toggle-collect=%s", job->option(job, "collect"));
	/* Only where no function's name would show a thread: callgrind_annotate stumbles on it. */
	if (collects_a_part(job) || job->fact(job, "static_binary"))
		job->arg(job, "--separate-threads=yes");
	valgrind_end_command(job, argv);
	return PROFRUN_OK;
}

static double measure(const struct valgrind_process *process)
{
	const char *text = valgrind_process_said(process, "I   refs:");
	if (!text)
		text = valgrind_process_said(process, "I refs:");
	if (text || !process->output_path)
		return valgrind_next_number(&text);
	CLEANUP(callgrind_file_free) struct callgrind_file file = { 0 };
	return callgrind_file_read(&file, process->output_path, NULL)
		       ? (double)file.totals[CALLGRIND_MAIN_EVENT]
		       : NAN;
}

static void add_condition(profrun_job *job, profrun_set *table, const char *name, const char *value)
{
	if (value)
		job->row(table, (const struct profrun_cell[]){ { name }, { value } }, 2);
}

/* What must be equal, besides the program, for two counts to be comparable. */
static void write_conditions(profrun_job *job, const char *valgrind_version)
{
	static const struct profrun_column columns[] = { { "condition" }, { "value" }, { NULL } };
	profrun_set *table = job->table(job, "conditions", columns);
	add_condition(job, table, "valgrind", valgrind_version);
	char libc[64]; /* as "glibc 2.36" */
	if (confstr(_CS_GNU_LIBC_VERSION, libc, sizeof libc) > strlen("glibc "))
		add_condition(job, table, "glibc", libc + strlen("glibc "));
	add_condition(job, table, "environment",
		      job->number(job, "keep_env") ? "inherited" : "padded");
	static const char *const variables[] = { "LD_LIBRARY_PATH", "LD_PRELOAD", "VALGRIND_LIB",
						 "GLIBC_TUNABLES",  "LANG",	  "LC_ALL",
						 "LC_CTYPE",	    "LC_COLLATE", "TZ" };
	for (size_t i = 0; i < COUNT_OF(variables); i++)
		add_condition(job, table, variables[i], variable(job, variables[i]));
	AUTO_LINES struct lines lines = { 0 };
	bool opened = lines_open(&lines, "/proc/cpuinfo", 1 << 16, NULL);
	while (opened && lines_next(&lines, NULL) && lines.length) {
		const char *value = strstr(lines.line, ": ");
		if (value && str_starts(lines.line, "model name"))
			add_condition(job, table, "cpu", value + 2);
		else if (value &&
			 (str_starts(lines.line, "flags") || str_starts(lines.line, "Features")))
			add_condition(job, table, "cpu_features", value + 2);
	}
}

static void write_totals(profrun_job *job, const struct callgrind_file *file, uint32_t flags)
{
	for (size_t event = 0; event < CALLGRIND_EVENT_COUNT; event++)
		if (file->events[event].metric[0])
			job->metric(job, file->events[event].metric, (double)file->totals[event],
				    file->events[event].unit, PROFRUN_LOWER | flags);
	int64_t missing = file->totals[CALLGRIND_MAIN_EVENT] - file->attributed;
	if (missing > 0 && missing > file->totals[CALLGRIND_MAIN_EVENT] / 1000)
		job->caveat(
			job, "costs_unattributed",
			"%s instructions of the total belong to no function in the file; use the "
			"file as the tool wrote it",
			units_format((double)missing, "count").text);
}

static enum profrun_state check_count(profrun_job *job, double count)
{
	if (count > 0)
		return PROFRUN_OK;
	job->caveat(
		job, "nothing_collected",
		"no instruction was counted; check that the function to collect is called and is "
		"not inlined, and end a C++ name with *");
	return PROFRUN_EVIDENCE_INVALID;
}

static enum profrun_state summarize(profrun_job *job)
{
	const struct valgrind_tool tool = { .name = "callgrind",
					    .figure = &instructions,
					    .measure = measure };
	AUTO_VALGRIND_TREE struct valgrind_tree tree = { 0 };
	enum profrun_state state = valgrind_tree_open(job, &tool, &tree);
	if (state != PROFRUN_OK)
		return state;
	if (!tree.root->output) {
		valgrind_tree_finish(job, &tool, &tree);
		/* Not exact, since a log does not show threads. */
		job->metric(job, instructions.name, tree.root->process->figure, instructions.unit,
			    PROFRUN_LOWER | valgrind_tree_flags(&tree, false));
		return check_count(job, tree.root->process->figure);
	}

	AUTO_ERROR struct error error = { 0 };
	CLEANUP(callgrind_file_free) struct callgrind_file sum = { 0 };
	bool repeats;
	if (!callgrind_sum(job, &tree, &sum, &repeats, &error))
		return valgrind_refuse_file(job, &error);
	valgrind_tree_finish(job, &tool, &tree);
	uint32_t flags = valgrind_tree_flags(&tree, repeats);
	write_totals(job, &sum, sum.counts_instructions ? flags : flags & PROFRUN_PARTIAL);
	callgrind_write_functions(job, &sum);
	if (!job->fact(job, "offline"))
		write_conditions(job, tree.run.log.version);
	if (sum.counts_instructions || sum.contexts)
		return sum.counts_instructions
			       ? check_count(job, (double)sum.totals[CALLGRIND_MAIN_EVENT])
			       : PROFRUN_OK;
	job->caveat(job, "nothing_collected", "the file holds no cost; profile a longer run");
	return PROFRUN_EVIDENCE_INVALID;
}

static const struct profrun_option options[] = {
	{ "cache_sim", PROFRUN_BOOL, "no",
	  "simulate fixed caches, and count reads, writes and misses" },
	{ "branch_sim", PROFRUN_BOOL, "no",
	  "simulate a branch predictor, and count branches and misses" },
	{ "collect", PROFRUN_STRING, NULL,
	  "count only inside this function; * and ? are wildcards" },
	{ "callers", PROFRUN_INT, "0", "the callers kept above each function, for stacks",
	  "0..100" },
	{ "top", PROFRUN_INT, "100", "the most rows in the table of functions", "1.." },
	VALGRIND_KEEP_ENV_OPTION,
	VALGRIND_OPTIONS,
	{ NULL },
};

#define COUNTED (PROFRUN_LOWER | PROFRUN_EXACT | PROFRUN_GATED | PROFRUN_PARTIAL)
static const struct profrun_column metrics[] = {
	{ "instructions", "count", COUNTED },
	{ "data_reads", "count", COUNTED },
	{ "data_writes", "count", COUNTED },
	{ "l1_instruction_misses", "count", COUNTED },
	{ "l1_read_misses", "count", COUNTED },
	{ "l1_write_misses", "count", COUNTED },
	{ "ll_instruction_misses", "count", COUNTED },
	{ "ll_read_misses", "count", COUNTED },
	{ "ll_write_misses", "count", COUNTED },
	{ "conditional_branches", "count", COUNTED },
	{ "conditional_branch_misses", "count", COUNTED },
	{ "indirect_branches", "count", COUNTED },
	{ "indirect_branch_misses", "count", COUNTED },
	{ NULL },
};

PROFRUN_LANE(.name = "callgrind", .version = PACKAGE_VERSION,
	     .summary = "instruction counts that repeat exactly, by function, from valgrind's "
			"callgrind",
	     .options = options, .plan = plan, .wrapArgv = wrap_argv, .summarize = summarize,
	     .metrics = metrics);
