#include "plugins/wss/exact.h"

#include <dirent.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "lib/base/file.h"
#include "lib/base/units.h"
#include "lib/valgrind/launch.h"
#include "lib/valgrind/run.h"
#include "plugins/wss/import.h"
#include "plugins/wss/marked.h"
#include "plugins/wss/recording.h"
#include "plugins/wss/source.h"
#include "plugins/wss/summary.h"

#ifndef WSS_TOOL_PLATFORM
#define WSS_TOOL_PLATFORM "not-built"
#endif
#define TOOL_SUFFIX "-" WSS_TOOL_PLATFORM

/* More than valgrind's own folder is deep; at the root, ".." stays there. */
#define UP_TO_ROOT "../../../../../../../../../../../../../../../.."

enum { STEPS_IN_WINDOW_LIMIT = 1000000 };

static int64_t step_of(profrun_job *job)
{
	int64_t step = job->number(job, "step_instructions");
	return step ? step : job->number(job, "window_instructions");
}

static enum profrun_state check_options(profrun_job *job)
{
	int64_t window = job->number(job, "window_instructions"), step = step_of(job);
	int64_t page_size = job->number(job, "page_size");
	if (window > step && (window % step || window / step > STEPS_IN_WINDOW_LIMIT)) {
		job->caveat(job, "bad_option",
			    "`window_instructions` (%" PRId64 ") must be a multiple of "
			    "`step_instructions` (%" PRId64 "), by at most a million",
			    window, step);
		return PROFRUN_BAD_OPTION;
	}
	if (page_size & (page_size - 1)) {
		job->caveat(job, "bad_option",
			    "`page_size` (%" PRId64
			    ") must be a power of two, such as 4KiB or 2MiB",
			    page_size);
		return PROFRUN_BAD_OPTION;
	}
	return PROFRUN_OK;
}

enum profrun_state exact_plan(profrun_job *job)
{
	enum profrun_state state = valgrind_plan(job, "wss");
	if (state == PROFRUN_OK)
		state = check_options(job);
	if (state != PROFRUN_OK || job->find(job, "wss" TOOL_SUFFIX))
		return state;
	job->caveat(job, "tool_unavailable",
		    "this profrun has no valgrind tool for the exact method: install valgrind with "
		    "its development files (Debian's valgrind, Fedora's valgrind-tools-devel) and "
		    "build profrun again, or use method: native");
	return PROFRUN_TOOL_MISSING;
}

/* Valgrind appends a tool's name to its own folder. VALGRIND_LIB would do too, but it needs copies
 * of valgrind's files there, and ends up in LD_PRELOAD, which cannot hold a space or a colon. */
static char *tool_name(profrun_job *job)
{
	const char *path = job->find(job, "wss" TOOL_SUFFIX);
	return xasprintf(UP_TO_ROOT "%.*s", (int)(strlen(path) - strlen(TOOL_SUFFIX)), path);
}

enum profrun_state exact_wrap(profrun_job *job, const char *const *argv)
{
	AUTO_FREE char *tool = tool_name(job);
	valgrind_begin_command(job, tool);
	job->arg(job, "--wss-window=%" PRId64, job->number(job, "window_instructions"));
	job->arg(job, "--wss-step=%" PRId64, step_of(job));
	job->arg(job, "--wss-page-size=%" PRId64, job->number(job, "page_size"));

	AUTO_ERROR struct error error = { 0 };
	AUTO_SOURCE struct source source = { 0 };
	if (!job->option(job, "source")) {
		marked_preload(job, WSS_MARKS_LIBRARY);
	} else if (source_read(&source, job->option(job, "source"), &error)) {
		job->arg(job, "--wss-source=%s", path_base(source.path));
	} else {
		job->caveat(job, "bad_option", "%s", error.message);
		return PROFRUN_TOOL_FAILED;
	}
	for (size_t i = 0; i < source.count; i++)
		job->arg(job, "--wss-block=%zu-%zu", source.blocks[i].first, source.blocks[i].last);
	valgrind_end_command(job, argv);
	return PROFRUN_OK;
}

/* NaN if there is no sound file. */
static double instructions_of(const char *path, bool in_region)
{
	AUTO_RECORDING struct recording recording = { 0 };
	if (!path || !recording_read(&recording, path, NULL))
		return NAN;
	double sum = 0;
	for (size_t i = 0; i < recording.pass_count; i++)
		if ((recording.passes[i].kind != PASS_RUN) == in_region)
			sum += (double)(recording.passes[i].end - recording.passes[i].begin);
	return sum;
}

static double measure_run(const struct valgrind_process *process)
{
	return instructions_of(process->output_path, false);
}

static double measure_region(const struct valgrind_process *process)
{
	return instructions_of(process->output_path, true);
}

static int is_output(const struct dirent *entry)
{
	return str_ends(entry->d_name, ".out");
}

static bool any_process_has_region(const char *folder)
{
	AUTO_FREE struct dirent **entries = NULL;
	int count = scandir(folder, &entries, is_output, NULL);
	bool found = false;
	for (int i = 0; i < count; i++) {
		AUTO_FREE char *path = path_join(folder, entries[i]->d_name);
		found = found || instructions_of(path, true) > 0;
		free(entries[i]);
	}
	return found;
}

static double footprint_of(const char *path)
{
	AUTO_RECORDING struct recording recording = { 0 };
	if (path && recording_read(&recording, path, NULL))
		for (size_t i = 0; i < recording.pass_count; i++)
			if (recording.passes[i].kind == PASS_RUN)
				return (double)(recording.passes[i].data_pages *
						recording.page_size);
	return 0;
}

/* A process may touch much memory in few instructions. */
static bool report_other_data(profrun_job *job, const struct valgrind_run *run)
{
	double bytes = 0;
	for (size_t i = 0; i < run->log.count; i++) {
		const struct valgrind_process *process = &run->log.processes[i];
		if (process != run->process && !process->is_launcher)
			bytes += footprint_of(process->output_path);
	}
	if (!bytes || !wss_is_notable(bytes, footprint_of(run->output)))
		return false;
	job->caveat(
		job, "other_processes",
		"the figures leave out other processes, which touched %s of data (see the table "
		"`processes`); use `method: native`, which measures them all",
		units_format(bytes, "bytes").text);
	return true;
}

/* Of several processes, the one with a region is measured, however long the others run. */
enum profrun_state exact_summarize(profrun_job *job)
{
	bool by_region = any_process_has_region(job->path(job, VALGRIND_FOLDER));
	const struct profrun_column figure = { by_region ? "region_instructions" : "instructions",
					       "count" };
	const struct valgrind_tool tool = { .name = "wss",
					    .figure = &figure,
					    .measure = by_region ? measure_region : measure_run };
	AUTO_VALGRIND_RUN struct valgrind_run run = { 0 };
	enum profrun_state state = valgrind_run_open(job, &tool, &run);
	if (state != PROFRUN_OK)
		return state;
	bool is_partial = !by_region && (run.is_partial || report_other_data(job, &run));
	return import_summarize(job, run.output, is_partial ? PROFRUN_PARTIAL : 0);
}
