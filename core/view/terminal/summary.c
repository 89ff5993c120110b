#include "core/view/terminal/summary.h"

#include "core/view/completeness.h"
#include "core/view/stored_comparison.h"
#include "core/view/terminal/comparison.h"
#include "core/view/terminal/lane.h"
#include "core/view/terminal/workload.h"
#include "core/view/wording.h"
#include "lib/base/clock.h"
#include "lib/base/shell.h"

enum { INDENT = 2, BENCHMARK_LIMIT = 50, OVERVIEW_LIMIT = 50 };
#define SHORTEST_WAITING_NS (20 * NS_PER_MS)

struct summary {
	const struct view_target *target;
	const struct summary_request *request;
	struct stored_run *run;
	char *show; /* "profrun show FOLDER" */
	bool with_details;
	struct comparison_view verdicts;
	size_t row_count;
	struct table overview;
	size_t count, ok_count;
	bool knows_waiting_lanes;
	struct strlist waiting_lanes;
	char *suggestion;
};

static void summary_free(struct summary *summary)
{
	free(summary->show);
	comparison_view_free(&summary->verdicts);
	table_free(&summary->overview);
	strlist_free(&summary->waiting_lanes);
	free(summary->suggestion);
}

/* The command that opens this record alone. */
static char *command_for(const struct summary *summary, const struct record *record,
			 const char *lane)
{
	struct text command = { 0 };
	text_add(&command, summary->show);
	if (summary->run->run_info.workload_count != 1)
		selection_add_record_flags(&command, record);
	selection_add_flag(&command, "-l", lane);
	text_add(&command, " --top all");
	return text_take(&command);
}

/* One lane's lost file should not hide the rest of the run. */
static void print_capture(struct summary *summary, const struct record *record,
			  struct record_capture *capture)
{
	const struct screen *screen = &summary->target->results;
	struct caveat_groups *caveats = &summary->verdicts.answer.caveats;
	AUTO_FREE char *label = label_of_record(record),
		       *more = command_for(summary, record, capture->lane);
	const struct lane_view view = { screen,	 INDENT, summary->run->directory, more, 0,
					caveats, label };
	AUTO_ERROR struct error error = { 0 };
	screen_end_line(screen);
	if (lane_print(&view, capture, &error))
		return;
	screen_paragraph(screen, STYLE_WARN, 2 * (size_t)INDENT,
			 "Its other results cannot be read.");
	caveat_groups_add_unreadable(caveats, label, capture, error.message);
}

static void print_details(struct summary *summary, const struct record *record)
{
	const struct screen *screen = &summary->target->results;
	AUTO_FREE char *more = command_for(summary, record, NULL);
	workload_print_heading(screen, record);
	workload_print_failure(screen, record);
	workload_print_timing(screen, record);
	workload_print_benchmarks(screen, record, BENCHMARK_LIMIT, more);
	EACH(capture, record->captures)
		if (selection_has_lane(summary->target->selection, capture->lane) &&
		    !capture_follows_failure(record, capture))
			print_capture(summary, record, capture);
	screen_end_line(screen);
	if (summary->count <= OVERVIEW_LIMIT)
		workload_add_to_overview(&summary->overview, record);
}

/* A server waits for its load or for its stop signal, and that needs no explaining. */
static void note_if_waiting(struct summary *summary, const struct record *record)
{
	double wall = metric_list_median(&record->metrics, "wall_ns");
	double busy = metric_list_median(&record->metrics, "user_ns") +
		      metric_list_median(&record->metrics, "system_ns");
	/* A busy host keeps any program from running for much of the time, and has its own caveat.
	 */
	double most_busy = caveat_find(&record->caveats, "host_busy") ? wall / 10 : wall / 2;
	if (summary->suggestion || !summary->request->find_waiting_lanes || record->load ||
	    caveat_find(&record->caveats, "stopped") ||
	    !(wall >= SHORTEST_WAITING_NS && busy < most_busy))
		return;
	if (!summary->knows_waiting_lanes)
		summary->request->find_waiting_lanes(&summary->waiting_lanes,
						     summary->request->context);
	summary->knows_waiting_lanes = true;
	EACH(capture, record->captures)
		if (strlist_contains(&summary->waiting_lanes, capture->lane))
			return;
	AUTO_FREE char *label = label_of_record(record);
	if (summary->waiting_lanes.count)
		summary->suggestion = xasprintf(
			"%s is not running for %d%% of its wall time; -l %s shows why.", label,
			(int)(100 - 100 * busy / wall), summary->waiting_lanes.items[0]);
}

static void add_record(struct summary *summary, const struct record *record)
{
	const struct view_target *target = summary->target;
	struct answer *answer = &summary->verdicts.answer;
	bool ok = record->status == RECORD_OK;
	summary->count++;
	summary->ok_count += ok;
	answer_add_caveats(answer, record, target->selection, !summary->with_details);
	/* A lone workload's failure is still on the screen. */
	bool is_lone = summary->with_details && summary->run->run_info.workload_count == 1 &&
		       (!record->captures.count ||
			capture_follows_failure(record, record->captures.items));
	bool is_told = ok || is_lone || answer_add_failure(answer, record);
	if (summary->with_details) {
		print_details(summary, record);
	} else if (!is_told) {
		workload_print_heading(&target->results, record);
		workload_print_failure(&target->results, record);
		screen_end_line(&target->results);
	}
	if (ok && summary->request->kind != SUMMARY_VERDICTS)
		note_if_waiting(summary, record);
	if (caveat_groups_are_many(&answer->caveats))
		target_flush_caveats(target, &answer->caveats, 0);
}

static void print_totals(const struct summary *summary)
{
	const struct screen *screen = &summary->target->results;
	const struct stored_run *run = summary->run;
	if (summary->suggestion)
		screen_line(screen, STYLE_PLAIN, 0, "%s", summary->suggestion);
	screen_print(screen, summary->ok_count ? STYLE_GOOD : STYLE_PLAIN, "%s ok",
		     units_format((double)summary->ok_count, "count").text);
	if (summary->ok_count < summary->count)
		screen_print(
			screen, STYLE_BAD, ", %s not ok",
			units_format((double)(summary->count - summary->ok_count), "count").text);
	if (run_is_partial(run))
		screen_print(screen, STYLE_WARN, "; the run %s",
			     run->run_info.status == RUN_STATUS_INTERRUPTED ? "was interrupted"
									    : "is unfinished");
	if (run->torn)
		screen_print(screen, STYLE_WARN, "; a torn record was left out");
	AUTO_FREE char *part = origin_part(&run->run_info, NULL);
	if (*part)
		screen_print(screen, STYLE_PLAIN, "; %s", part);
	screen_line(screen, STYLE_DIM, 0, "; results in %s", run->directory);
	if (!summary->with_details && summary->request->kind == SUMMARY_AFTER_RUN)
		screen_line(screen, STYLE_PLAIN, 0, "Each side's times and profiles: %s",
			    summary->show);
	if (summary->request->report_path)
		screen_line(screen, STYLE_PLAIN, 0, "Report: %s", summary->request->report_path);
}

static void take_row(const struct comparison_row *row, void *context)
{
	struct summary *summary = context;
	summary->row_count++;
	if (summary->request->kind == SUMMARY_WHOLE)
		answer_add_row(&summary->verdicts.answer, row);
	else
		comparison_view_add(row, &summary->verdicts);
}

/* The whole view has the verdicts after the details, which already needed to know them. */
static bool print_verdicts_again(const struct summary *summary, struct error *error)
{
	AUTO_COMPARISON_VIEW struct comparison_view view = { summary->target, ROWS_USUAL,
							     summary->verdicts.more };
	AUTO_COMPARISON_ENDING struct comparison_ending ending = { 0 };
	bool read = stored_comparison_read(summary->run, summary->target->selection,
					   comparison_view_add, &view, &ending, error);
	comparison_view_flush(&view);
	return read;
}

static bool print_records(struct summary *summary, struct error *error)
{
	const struct screen *screen = &summary->target->results;
	if (!stored_run_rewind(summary->run, error))
		return false;
	EACH_SELECTED(record, summary->target->selection, summary->run, error) {
		add_record(summary, record);
		if (ferror(screen->out))
			return true; /* nobody is reading; the caller finds it on the stream */
	}
	if (error->message)
		return false;
	if (summary->overview.row_count > 1 && summary->count <= OVERVIEW_LIMIT) {
		table_print(&summary->overview, screen);
		screen_end_line(screen);
	}
	return !summary->with_details || !summary->row_count ||
	       print_verdicts_again(summary, error);
}

bool summary_print(const struct view_target *target, struct stored_run *run,
		   const struct summary_request *request, struct error *error)
{
	CLEANUP(summary_free) struct summary summary = { target, request, run };
	summary.show = shell_join((const char *[]){ "profrun", "show", run->directory, NULL });
	AUTO_FREE char *more = xasprintf("%s --verdicts", summary.show);
	summary.verdicts = (struct comparison_view){
		target, request->kind == SUMMARY_VERDICTS ? ROWS_ALL : ROWS_FEW, more
	};
	AUTO_COMPARISON_ENDING struct comparison_ending ending = { 0 };
	if (!stored_comparison_read(run, target->selection, take_row, &summary, &ending, error))
		return false;
	comparison_view_flush(&summary.verdicts);
	summary.with_details = request->kind == SUMMARY_WHOLE ||
			       (request->kind == SUMMARY_AFTER_RUN && !summary.row_count);
	if (!print_records(&summary, error)) {
		target_flush_caveats(target, &summary.verdicts.answer.caveats, 0);
		return false;
	}
	if (ferror(target->results.out))
		return true;
	caveat_groups_add_run(&summary.verdicts.answer.caveats, run);
	answer_print(&summary.verdicts.answer, target, &ending);
	if (request->kind == SUMMARY_VERDICTS && !stored_comparison_exists(run))
		screen_line(&target->results, STYLE_PLAIN, 0,
			    "This run compares nothing, and has no budgets.");
	print_totals(&summary);
	return true;
}
