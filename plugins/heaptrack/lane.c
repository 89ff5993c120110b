/* The heaptrack lane: heap figures by stack, from heaptrack's data file. */
#include <string.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/inject/preloading.h"
#include "lib/proc/program.h"
#include "plugins/heaptrack/preload/protocol.h"
#include "plugins/heaptrack/record.h"
#include "plugins/heaptrack/stacks.h"

#define HEAPTRACK_RSS_BYTES (32.0 * 1024 * 1024)

static enum profrun_state plan(profrun_job *job)
{
	job->artifact(job, HEAPTRACK_DATA, "heaptrack.data", PROFRUN_INPUT);
	job->artifact(job, HEAPTRACK_RAW, "heaptrack.raw", PROFRUN_TEMPORARY);
	job->artifact(job, HEAPTRACK_NOTES, "heaptrack.notes", PROFRUN_TEMPORARY);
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

/* This and the next two give whether the figures are partial. */
static bool report_missed_calls(profrun_job *job, const struct heaptrack_notes *notes)
{
	static const struct {
		const char *note, *kind, *what;
	} faults[] = {
		{ NOTE_CHILDREN, "processes_unmeasured",
		  "the program has child processes, or ignores SIGCHLD and may have, and heaptrack "
		  "does not follow them" },
		{ NOTE_OWN_NEW, "allocator_traffic_partly_observed",
		  "the program's allocator has an operator new of its own, which heaptrack does "
		  "not see" },
		{ NOTE_PRIVATE_BINDING, "allocator_traffic_partly_observed",
		  "the program loads a library by RTLD_DEEPBIND or dlmopen, whose calls heaptrack "
		  "does not see" },
		{ NOTE_FAILED_REALLOC, "allocator_traffic_partly_observed",
		  "a realloc failed, and its block is counted as freed" },
		{ NOTE_LOADER_LOCK, "allocator_traffic_partly_observed",
		  "a thread allocates inside dl_iterate_phdr, where heaptrack would deadlock, so "
		  "those calls are left out" },
		{ NOTE_AFTER_STOP, "capture_truncated",
		  "the program allocates while exit flushes its streams, after heaptrack has "
		  "stopped" },
	};
	bool is_partial = false;
	for (size_t i = 0; i < COUNT_OF(faults); i++) {
		if (!strlist_contains(&notes->facts, faults[i].note))
			continue;
		job->caveat(job, faults[i].kind, "%s; use the dhat lane", faults[i].what);
		is_partial = true;
	}
	return is_partial;
}

static bool report_lost_end(profrun_job *job, const struct heaptrack_file *file, bool exited)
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
	else
		return false;
	return true;
}

static bool report_wrong_start(profrun_job *job, const struct heaptrack_file *file)
{
	if (file->attached)
		job->caveat(job, "attached_late",
			    "heaptrack was attached to a running process, and the figures leave "
			    "out all that came before; start the program under heaptrack");
	else if (job->fact(job, "offline") && file->program &&
		 program_is_launcher(path_base(file->program)))
		job->caveat(job, "launcher_measured",
			    "the figures are those of `%.200s` itself, and of no program that it "
			    "started; run heaptrack on that program directly",
			    file->program);
	else
		return false;
	return true;
}

/* Starting a thread allocates, so it shows among the names. */
static bool counts_repeat(profrun_job *job, const struct heaptrack_file *file)
{
	for (size_t i = 0; i < file->strings.count; i++)
		if (strstr(file->strings.items[i], "pthread_create") ||
		    str_ends(file->strings.items[i], "_dl_allocate_tls"))
			return false;
	return !job->fact(job, "load") && !job->fact(job, "stopped");
}

static enum profrun_state summarize(profrun_job *job)
{
	bool is_live = !job->fact(job, "offline");
	CLEANUP(heaptrack_notes_free) struct heaptrack_notes notes = { 0 };
	enum profrun_state state = is_live ? heaptrack_finish_recording(job, &notes) : PROFRUN_OK;
	if (state != PROFRUN_OK)
		return state;
	CLEANUP(heaptrack_file_free) struct heaptrack_file file = { 0 };
	if (!read_data(job, &file))
		return PROFRUN_TOOL_FAILED;
	job->tool(job, "heaptrack", file.version);
	bool is_partial = report_lost_end(job, &file,
					  !is_live || strlist_contains(&notes.facts, NOTE_EXITED));
	if (is_partial && !file.totals[HEAP_ALLOCATIONS])
		return PROFRUN_TOOL_FAILED;
	is_partial |= report_wrong_start(job, &file);
	is_partial |= report_missed_calls(job, &notes);

	uint32_t flags = is_partial		     ? PROFRUN_PARTIAL
			 : counts_repeat(job, &file) ? PROFRUN_EXACT
						     : 0;
	for (size_t i = 0; i < HEAP_COLUMN_COUNT; i++)
		job->metric(job, heap_columns[i].name, (double)file.totals[i], heap_columns[i].unit,
			    PROFRUN_LOWER | PROFRUN_GATED | flags);
	heaptrack_write_profile(job, &file, &notes);
	return heap_check_evidence(
		job,
		&(struct heap_evidence){ .allocated_bytes = (double)file.totals[HEAP_ALLOCATED],
					 .peak_bytes = (double)file.totals[HEAP_PEAK],
					 .tool_rss_bytes = HEAPTRACK_RSS_BYTES });
}

PROFRUN_LANE(.name = "heaptrack", .version = PACKAGE_VERSION,
	     .summary = "heap totals by stack from heaptrack, for one process", .plan = plan,
	     .wrapArgv = heaptrack_wrap, .summarize = summarize, .metrics = heap_columns);
