/* The heaptrack lane: exact figures from heaptrack's data file. */
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/inject/preloading.h"
#include "lib/proc/program.h"
#include "plugins/heaptrack/record.h"
#include "plugins/heaptrack/stacks.h"

#define HEAPTRACK_RSS_BYTES (32.0 * 1024 * 1024)

static enum profrun_state plan(profrun_job *job)
{
	job->artifact(job, HEAPTRACK_DATA, "heaptrack.data", PROFRUN_INPUT);
	job->artifact(job, HEAPTRACK_RAW, "heaptrack.raw", PROFRUN_TEMPORARY);
	job->artifact(job, HEAPTRACK_WITNESS, "heaptrack.witness", PROFRUN_TEMPORARY);
	job->untimed(job);
	if (preloading_is_refused(job, "use the massif lane with pages_as_heap"))
		return PROFRUN_TOOL_MISSING;
	return job->fact(job, "offline") ? PROFRUN_OK : heaptrack_check_host(job);
}

static bool read_data(profrun_job *job, struct heaptrack_file *file)
{
	AUTO_ERROR struct error error = { 0 };
	if (heaptrack_file_read(file, job->path(job, HEAPTRACK_DATA), HEAPTRACK_SIZE_LIMIT, &error))
		return true;
	job->caveat(job, "capture_unreadable", "%s; %s", error.message,
		    job->fact(job, "offline") ? "give the data file that heaptrack wrote"
					      : "check that the disk has room, and run again");
	return false;
}

static void report_gaps(profrun_job *job, const struct heaptrack_file *file, bool exited)
{
	if (!file->has_trailer)
		job->caveat(job, "capture_truncated",
			    "the data file is cut short, so the figures cover only the start of "
			    "the run; record it again");
	else if (!exited || !file->has_last_events)
		job->caveat(job, "capture_truncated",
			    "the program ended by a signal, _exit or exec, so heaptrack lost its "
			    "last events and the totals are too low; have it call exit, or use the "
			    "dhat lane");
	if (file->attached)
		job->caveat(job, "attached_late",
			    "heaptrack was attached to a running process, and the figures leave "
			    "out all that came before; start the program under heaptrack");
	if (job->fact(job, "offline") && file->program &&
	    program_is_launcher(path_base(file->program)))
		job->caveat(job, "launcher_measured",
			    "the figures are those of `%.200s` itself, and of no program that it "
			    "started; run heaptrack on that program directly",
			    file->program);
}

static enum profrun_state summarize(profrun_job *job)
{
	bool exited = true;
	enum profrun_state state =
		job->fact(job, "offline") ? PROFRUN_OK : heaptrack_finish_recording(job, &exited);
	if (state != PROFRUN_OK)
		return state;
	CLEANUP(heaptrack_file_free) struct heaptrack_file file = { 0 };
	if (!read_data(job, &file))
		return PROFRUN_TOOL_FAILED;
	job->tool(job, "heaptrack", file.version);
	report_gaps(job, &file, exited);
	bool whole = exited && file.has_trailer && file.has_last_events;
	if (!whole && !file.totals[HEAP_ALLOCATIONS])
		return PROFRUN_TOOL_FAILED;

	for (size_t i = 0; i < HEAP_COLUMN_COUNT; i++) {
		/* heaptrack can misorder two threads' events, which moves the live bytes. */
		bool exact = whole && (i == HEAP_ALLOCATIONS || i == HEAP_ALLOCATED);
		job->metric(job, heap_columns[i].name, (double)file.totals[i], heap_columns[i].unit,
			    exact ? heap_columns[i].better : PROFRUN_LOWER);
	}
	heaptrack_write_profile(job, &file);
	return heap_check_evidence(
		job,
		&(struct heap_evidence){ .allocated_bytes = (double)file.totals[HEAP_ALLOCATED],
					 .peak_bytes = (double)file.totals[HEAP_PEAK],
					 .tool_rss_bytes = HEAPTRACK_RSS_BYTES });
}

PROFRUN_LANE(.name = "heaptrack", .version = PACKAGE_VERSION,
	     .summary = "heap totals by stack from heaptrack, for one process", .plan = plan,
	     .wrapArgv = heaptrack_wrap, .summarize = summarize);
