/* The wss lane: how much memory a program touches in a window, for data and for instructions. */
#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "plugins/wss/exact.h"
#include "plugins/wss/import.h"
#include "plugins/wss/marked.h"
#include "plugins/wss/native.h"
#include "plugins/wss/source.h"

#define RECORDING "recording"

enum method { NATIVE = 1, EXACT = 2, IMPORT = 4 };

static const struct profrun_option options[] = {
	{ "method", PROFRUN_CHOICE, "native",
	  "sample the page tables at nearly full speed, or see every access under valgrind",
	  "native|exact" },
	{ "region", PROFRUN_STRING, NULL,
	  "measure only the marks with this name; it is an error if none is reached" },
	{ "window", PROFRUN_DURATION, "100ms", "native: the length of a window", "1ms..1000min" },
	{ "overhead", PROFRUN_REAL, "3%",
	  "native: gaps between windows keep their cost below this share of the time",
	  "0.0001..1" },
	{ "footprint", PROFRUN_BOOL, "yes",
	  "native: run the workload a second time, for all that the region touches" },
	{ "huge_pages", PROFRUN_BOOL, "no",
	  "native: leave transparent huge pages on, though each then counts whole" },
	{ "ptrace", PROFRUN_BOOL, "no",
	  "native: trace the workload, to see all that a static or Go program gives back" },
	{ "window_instructions", PROFRUN_INT, "100000", "exact: the length of a window",
	  "100..1000000000000000" },
	{ "step_instructions", PROFRUN_INT, NULL,
	  "exact: the distance between samples; by default one window", "100..1000000000000000" },
	{ "page_size", PROFRUN_SIZE, "4KiB", "exact: the unit that is counted, a power of two",
	  "1KiB..1GiB" },
	{ "valgrind_args", PROFRUN_LIST, NULL,
	  "exact: more options for valgrind, such as --max-threads=1000" },
	{ "source", PROFRUN_PATH, NULL,
	  "exact and analyze: the source file whose NOP_SYNC blocks mark the region" },
	{ "trim", PROFRUN_BOOL, "yes",
	  "with source: drop the spin loops' rows and one at each end" },
	{ "output_format", PROFRUN_CHOICE, "dfatool",
	  "exact and analyze: report one line of figures, or the region's rows",
	  "dfatool|valgrind-ws" },
	{ NULL },
};

#define MARKED (PROFRUN_LOWER | PROFRUN_PARTIAL | PROFRUN_UPPER_BOUND)
#define FIGURES(name) \
	{ "wss_" name "_mean_bytes", "bytes", MARKED }, \
		{ "wss_" name "_median_bytes", "bytes", MARKED }, \
		{ "wss_" name "_stddev", "bytes", PROFRUN_NEUTRAL }, \
		{ "wss_" name "_peak_bytes", "bytes", MARKED }, \
	{ \
		"wss_" name "_footprint_bytes", "bytes", MARKED \
	}

static const struct profrun_column metrics[] = {
	FIGURES("data"),
	FIGURES("insn"),
	FIGURES("anon"),
	FIGURES("file"),
	{ "rss_median_bytes", "bytes", PROFRUN_LOWER },
	{ "window_instructions", "count", PROFRUN_NEUTRAL },
	{ "window_ns", "ns", PROFRUN_NEUTRAL },
	{ "windows", "count", PROFRUN_NEUTRAL },
	{ NULL },
};

static enum method method_of(profrun_job *job)
{
	if (job->fact(job, "offline"))
		return IMPORT;
	return str_equal(job->option(job, "method"), "exact") ? EXACT : NATIVE;
}

/* Ignoring one of these would give figures for another window or region than was asked for. */
static bool check_options_apply(profrun_job *job, struct error *error)
{
	const struct {
		const char *name;
		bool is_set;
		unsigned methods;
	} uses[] = {
		{ "window", job->number(job, "window") != 100 * NS_PER_MS, NATIVE },
		{ "window_instructions", job->number(job, "window_instructions") != 100000, EXACT },
		{ "step_instructions", job->option(job, "step_instructions"), EXACT },
		{ "page_size", job->number(job, "page_size") != 4096, EXACT },
		{ "region", job->option(job, "region"), NATIVE | EXACT },
		{ "source", job->option(job, "source"), EXACT | IMPORT },
		{ "output_format", !str_equal(job->option(job, "output_format"), "dfatool"),
		  EXACT | IMPORT },
	};
	enum method method = method_of(job);
	for (size_t i = 0; i < COUNT_OF(uses); i++) {
		if (!uses[i].is_set || uses[i].methods & method)
			continue;
		if (method == IMPORT)
			return error_set(error,
					 "`%s` cannot be changed in a recording; leave it out",
					 uses[i].name);
		return error_set(error, "`%s` needs method: %s", uses[i].name,
				 method == NATIVE ? "exact"
						  : "native; for exact, set `window_instructions`");
	}
	if (job->fact(job, "attach_pid") &&
	    (method != NATIVE || job->option(job, "region") || job->number(job, "ptrace")))
		return error_set(
			error,
			"a running process is measured natively, with no `region` and no `ptrace`; "
			"leave those options out, or let profrun start the program");
	return !job->option(job, "source") || !job->option(job, "region") ||
	       error_set(error, "`source` and `region` each choose the region; set only one");
}

/* A live run's source may not exist until its set-up has run. */
static bool check_source(profrun_job *job, struct error *error)
{
	const char *path = job->option(job, "source");
	AUTO_SOURCE struct source source = { 0 };
	return !path || (method_of(job) != IMPORT && !file_exists(path)) ||
	       source_read(&source, path, error);
}

static enum profrun_state plan(profrun_job *job)
{
	AUTO_ERROR struct error error = { 0 };
	if (!check_options_apply(job, &error) || !check_source(job, &error)) {
		job->caveat(job, "bad_option", "%s", error.message);
		return PROFRUN_BAD_OPTION;
	}
	enum profrun_state state = PROFRUN_OK;
	if (method_of(job) == IMPORT)
		job->artifact(job, RECORDING, "wss.out", PROFRUN_INPUT | PROFRUN_REQUIRED);
	else
		state = method_of(job) == EXACT ? exact_plan(job) : native_plan(job);
	job->require(job, WSS_MARKS_LIBRARY, "install profrun again");
	job->artifact(job, WSS_REPORT, "wss.report.txt", PROFRUN_REPORT);
	return state;
}

static enum profrun_state wrap_argv(profrun_job *job, const char *const *argv)
{
	return method_of(job) == EXACT ? exact_wrap(job, argv) : native_wrap(job, argv);
}

static enum profrun_state summarize(profrun_job *job)
{
	if (method_of(job) == IMPORT)
		return import_summarize(job, job->path(job, RECORDING), 0);
	return method_of(job) == EXACT ? exact_summarize(job) : native_summarize(job);
}

PROFRUN_LANE(.name = "wss", .version = PACKAGE_VERSION,
	     .summary = "the working set: the data and code pages touched in each window",
	     .options = options, .metrics = metrics, .attachArgv = native_attach, .plan = plan,
	     .wrapArgv = wrap_argv, .summarize = summarize);
