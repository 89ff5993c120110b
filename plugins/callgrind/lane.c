/* The callgrind lane: instruction counts that repeat exactly, and their share by function. */
#include <gnu/libc-version.h>
#include <inttypes.h>
#include <math.h>

#include "lib/base/file.h"
#include "lib/base/lines.h"
#include "lib/base/units.h"
#include "lib/proc/program.h"
#include "lib/valgrind/launch.h"
#include "lib/valgrind/run.h"
#include "plugins/callgrind/functions.h"

/* A gate on this count may be as fine, and sees nothing of the other programs. */
#define NOTABLE_SHARE 0.001

static const struct profrun_column instructions = { "instructions", "count",
						    PROFRUN_LOWER | PROFRUN_EXACT };

static enum profrun_state plan(profrun_job *job)
{
	return valgrind_plan(job, "callgrind");
}

/* Without these, other code would run. */
static const char *const kept_variables[] = { "LD_LIBRARY_PATH", "LD_PRELOAD", "VALGRIND_LIB" };

static const char *variable(profrun_job *job, const char *name)
{
	AUTO_FREE char *key = xasprintf("env.%s", name);
	return job->fact(job, key);
}

/* The loader and libc walk the environment, and its size shifts the stack. Both show in a count. */
static void pin_environment(profrun_job *job)
{
	job->env_clear(job);
	for (size_t i = 0; i < COUNT_OF(kept_variables); i++)
		if (variable(job, kept_variables[i]))
			job->env(job, kept_variables[i], "%s", variable(job, kept_variables[i]));
	job->env(job, "PROFRUN_BENCH_JSONL", "/dev/null"); /* else a path in the run's folder */
}

static bool collects_a_part(profrun_job *job)
{
	const char *extra = job->option(job, "valgrind_args");
	return job->option(job, "collect") ||
	       (extra && (strstr(extra, "--toggle-collect=") || strstr(extra, "-atstart=no")));
}

static enum profrun_state wrap_argv(profrun_job *job, const char *const *argv)
{
	/* Fixed caches, since valgrind would copy the host's. */
	static const char *const caches[] = { "--cache-sim=yes", "--I1=32768,8,64",
					      "--D1=32768,8,64", "--LL=8388608,16,64", NULL };
	if (!job->number(job, "keep_env"))
		pin_environment(job);
	valgrind_begin_command(job, "callgrind");
	job->arg(job, "--combine-dumps=yes"); /* for a program that asks for dumps itself */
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
		       ? (double)file.totals[CALLGRIND_INSTRUCTIONS]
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
	add_condition(job, table, "glibc", gnu_get_libc_version());
	add_condition(job, table, "environment",
		      job->number(job, "keep_env") ? "inherited" : "pinned");
	for (size_t i = 0; i < COUNT_OF(kept_variables); i++)
		add_condition(job, table, kept_variables[i], variable(job, kept_variables[i]));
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

static bool started_threads(const struct callgrind_file *file)
{
	for (const struct callgrind_context *context = file->contexts; context;
	     context = context->hh.next)
		if (str_starts(context->name, "pthread_create"))
			return true;
	return file->last_thread > 1;
}

static bool ran_launcher(const struct callgrind_file *file)
{
	for (const struct callgrind_context *context = file->contexts; context;
	     context = context->hh.next)
		if (context->object && program_is_launcher(path_base(context->object)))
			return true;
	return false;
}

static bool check_threads(profrun_job *job, const struct callgrind_file *file, const char *program)
{
	if (started_threads(file))
		job->caveat(
			job, "counts_may_vary",
			"the program starts threads, so its counts depend on how they take turns "
			"and are not taken as exact; run it on one thread, or compare with "
			"lane_runs");
	else if (!file->last_thread && program && program_is_static(program))
		job->caveat(
			job, "counts_may_vary",
			"%s is linked statically and was started by another program, so threads "
			"would not show and its counts are not taken as exact; run it directly, or "
			"add --separate-threads=yes to valgrind_args",
			program);
	else
		return true;
	return false;
}

static void write_totals(profrun_job *job, const struct callgrind_file *file, const char *program)
{
	bool repeats = check_threads(job, file, program);
	for (size_t event = 0; event < CALLGRIND_EVENT_COUNT; event++)
		if (file->has_event[event])
			job->metric(job, callgrind_events[event].metric,
				    (double)file->totals[event], "count",
				    repeats ? instructions.better : PROFRUN_LOWER);
	int64_t missing = file->totals[CALLGRIND_INSTRUCTIONS] - file->attributed;
	if (missing > file->totals[CALLGRIND_INSTRUCTIONS] / 1000)
		job->caveat(
			job, "costs_unattributed",
			"%s instructions of the total belong to no function in the file; use the "
			"file as the tool wrote it",
			units_format((double)missing, "count").text);
}

static void report_extent(profrun_job *job, const struct callgrind_file *file, const char *path)
{
	/* Callgrind ends the name of one thread's file with its number, as in "-02". */
	AUTO_FREE char *suffix = xasprintf("-%02" PRIu64, file->last_thread);
	if (file->lacks_start || file->lacks_end || file->first_thread > 1 ||
	    (file->last_thread && str_ends(path, suffix)))
		job->caveat(job, "capture_truncated",
			    "the file holds only one of the run's dumps or threads; run callgrind "
			    "with --combine-dumps=yes, and give the one file that it then writes");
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
					    .measure = measure,
					    .notable_share = NOTABLE_SHARE };
	AUTO_VALGRIND_RUN struct valgrind_run run = { 0 };
	enum profrun_state state = valgrind_run_open(job, &tool, &run);
	if (state != PROFRUN_OK)
		return state;
	if (!run.output) {
		/* Not exact, since a log does not show threads. */
		job->metric(job, instructions.name, run.process->figure, instructions.unit,
			    PROFRUN_LOWER);
		return check_count(job, run.process->figure);
	}

	AUTO_ERROR struct error error = { 0 };
	CLEANUP(callgrind_file_free) struct callgrind_file file = { 0 };
	if (!callgrind_file_read(&file, run.output, &error))
		return valgrind_refuse_file(job, &error);
	if (file.version)
		job->tool(job, "valgrind", file.version);
	valgrind_check_command(job, file.command, ran_launcher(&file));
	report_extent(job, &file, run.output);
	write_totals(job, &file, run.program);
	callgrind_write_profile(job, &file);
	callgrind_write_functions(job, &file);
	if (!job->fact(job, "offline"))
		write_conditions(job, file.version);
	return check_count(job, (double)file.totals[CALLGRIND_INSTRUCTIONS]);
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
	{ "keep_env", PROFRUN_BOOL, "no",
	  "pass on the whole environment, though counts then vary with it" },
	{ "top", PROFRUN_INT, "100", "the most rows in the table of functions", "1.." },
	VALGRIND_OPTIONS,
	{ NULL },
};

PROFRUN_LANE(.name = "callgrind", .version = PACKAGE_VERSION,
	     .summary = "instruction counts that repeat exactly, by function, from valgrind's "
			"callgrind",
	     .options = options, .plan = plan, .wrapArgv = wrap_argv, .summarize = summarize);
