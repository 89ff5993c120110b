#include "plugins/wss/import.h"

#include "lib/base/file.h"
#include "lib/base/units.h"
#include "lib/valgrind/run.h"
#include "plugins/wss/marked.h"
#include "plugins/wss/rewrite.h"
#include "plugins/wss/summary.h"

static struct wss_sample sample_of(const struct recording *recording, uint64_t time,
				   uint64_t insn_pages, uint64_t data_pages)
{
	struct wss_sample sample = wss_sample_unknown();
	sample.time = (double)time;
	sample.bytes[WSS_INSN] = (double)insn_pages * (double)recording->page_size;
	sample.bytes[WSS_DATA] = (double)data_pages * (double)recording->page_size;
	return sample;
}

/* With no whole window, each pass stands in for one. */
static void collect_samples(struct wss_summary *summary, const struct recording *recording,
			    const struct region *region)
{
	for (size_t i = 0; i < region->row_count; i++) {
		const struct recording_row *row = &recording->rows[region->rows[i]];
		*ARRAY_ADD(summary->samples, summary->count) =
			sample_of(recording, row->time, row->insn_pages, row->data_pages);
	}
	for (size_t i = 0; i < region->pass_count; i++) {
		const struct recording_pass *pass = &recording->passes[region->passes[i]];
		struct wss_sample sample =
			sample_of(recording, pass->end, pass->insn_pages, pass->data_pages);
		wss_sample_raise(&summary->footprint, &sample);
		if (!region->row_count)
			*ARRAY_ADD(summary->samples, summary->count) = sample;
	}
}

static void describe_method(profrun_job *job, struct wss_summary *summary,
			    const struct recording *recording)
{
	pairs_set(&summary->method, "method", job->fact(job, "offline") ? "imported" : "exact");
	AUTO_FREE char *window = xasprintf(
		"%s %s, every %s", units_format((double)recording->window, "count").text,
		recording->time_unit, units_format((double)recording->step, "count").text);
	pairs_set(&summary->method, "window", window);
	pairs_set(&summary->method, "page size",
		  units_format((double)recording->page_size, "bytes").text);
}

static void report_trimming(profrun_job *job, const struct region *region)
{
	if (region->could_not_trim)
		job->caveat(job, "not_trimmed",
			    "trimming would leave no rows, so the untrimmed ones are used, which "
			    "include spinning; make the region longer or the step shorter");
	if (region->reaches_set_up)
		job->caveat(job, "window_reaches_set_up",
			    "the first windows reach back past the first sample of the start "
			    "marker, so they may hold set-up; make its spin loop outlast a window");
	if (region->is_repeated)
		job->caveat(job, "region_repeated",
			    "the program goes through its markers more than once, and only the "
			    "first time is counted; put them around the whole loop");
	if (region->trimmed_rows && job->fact(job, "offline"))
		job->caveat(job, "rows_trimmed",
			    "%zu rows of spinning and of the region's edges were dropped, and %zu "
			    "are left; `--trim no` keeps them",
			    region->trimmed_rows, region->row_count);
}

static enum profrun_state choose_blocks(profrun_job *job, struct wss_summary *summary,
					const struct recording *recording, struct region *region)
{
	AUTO_ERROR struct error error = { 0 };
	AUTO_SOURCE struct source source = { 0 };
	bool has_source = source_read(&source, job->option(job, "source"), &error);
	if (!has_source ||
	    !region_of_blocks(region, recording, &source, job->number(job, "trim"), &error)) {
		job->caveat(job, has_source ? "region_not_reached" : "bad_option", "%s",
			    error.message);
		return PROFRUN_TOOL_FAILED;
	}
	AUTO_FREE char *label =
		xasprintf("between the NOP_SYNC blocks of %s, less %zu trimmed rows",
			  path_base(source.path), region->trimmed_rows);
	pairs_set(&summary->method, "region", label);
	report_trimming(job, region);
	return PROFRUN_OK;
}

static enum profrun_state choose_region(profrun_job *job, struct wss_summary *summary,
					const struct recording *recording, struct region *region)
{
	if (job->option(job, "source"))
		return choose_blocks(job, summary, recording, region);
	if (region_of_marks(region, recording))
		return marked_report(job, summary, region->pass_count, region->is_unended);
	region_of_whole_run(region, recording);
	if (job->fact(job, "offline"))
		job->caveat(job, "whole_run",
			    "the figures are those of the whole run, with its set-up and "
			    "tear-down; give --source to measure only the region");
	return marked_report(job, summary, 0, false);
}

static enum profrun_state write_report(profrun_job *job, const struct wss_summary *summary,
				       const struct recording *recording,
				       const struct region *region)
{
	if (str_equal(job->option(job, "output_format"), "dfatool"))
		return wss_summary_write_dfatool(job, summary);
	AUTO_ERROR struct error error = { 0 };
	if (!region->row_count)
		error_format(&error,
			     "%s:%zu: no row lies in the region, so there is no table to print",
			     recording->path, recording->columns_line);
	else if (rewrite_recording(recording, region, job->path(job, WSS_REPORT), &error))
		return PROFRUN_OK;
	job->caveat(job, region->row_count ? "not_stored" : "no_samples", "%s", error.message);
	return PROFRUN_TOOL_FAILED;
}

enum profrun_state import_summarize(profrun_job *job, const char *path, uint32_t flags)
{
	AUTO_ERROR struct error error = { 0 };
	AUTO_RECORDING struct recording recording = { 0 };
	if (!recording_read(&recording, path, &error))
		return valgrind_refuse_file(job, &error);
	if (job->fact(job, "offline"))
		job->tool(job, recording.writer, NULL);

	AUTO_WSS_SUMMARY struct wss_summary summary =
		wss_summary_new(recording.time_unit, (double)recording.window);
	AUTO_REGION struct region region = { 0 };
	describe_method(job, &summary, &recording);
	enum profrun_state state = choose_region(job, &summary, &recording, &region);
	if (state != PROFRUN_OK)
		return state;
	collect_samples(&summary, &recording, &region);
	if (!summary.count) {
		job->caveat(job, "no_samples",
			    "%s:%zu: no row lies in the region; record with a shorter step", path,
			    recording.columns_line);
		return PROFRUN_TOOL_FAILED;
	}
	if (!region.row_count)
		marked_report_short(job, "window_instructions");
	if (recording.threads > 1)
		job->caveat(
			job, "threads_serialized",
			"valgrind runs the program's %llu threads one at a time, so a short "
			"window sees only one of them; read the footprint, or use method: native",
			(unsigned long long)recording.threads);
	for (size_t i = 0; i < WSS_QUANTITIES; i++)
		summary.window_flags[i] = summary.footprint_flags[i] = flags;
	wss_summary_publish(job, &summary);
	return write_report(job, &summary, &recording, &region);
}
