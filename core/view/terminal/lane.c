#include "core/view/terminal/lane.h"

#include <math.h>

#include "core/view/lane_results.h"
#include "core/view/wording.h"
#include "lib/symbol/interpreter.h"

enum { SITE_LIMIT = 5, ROW_LIMIT = 10 };

void heading_end(const struct screen *screen, const struct caveat_list *caveats)
{
	AUTO_FREE char *kinds = caveat_kinds_in_words(caveats);
	if (*kinds)
		screen_print(screen, STYLE_WARN, "  [%s]", kinds);
	screen_end_line(screen);
}

static void print_slowdown(const struct screen *screen, const struct capture_perturbation *slowdown)
{
	if (isnan(slowdown->ratio))
		return;
	int digits = slowdown->ratio < 10 ? 2 : slowdown->ratio < 100;
	screen_print(screen, STYLE_DIM, "  slowdown %.*f×", digits, slowdown->ratio);
	if (!isnan(slowdown->low) && !isnan(slowdown->high))
		screen_print(screen, STYLE_DIM, " (%.*f× … %.*f×)", digits, slowdown->low, digits,
			     slowdown->high);
}

void lane_print_heading(const struct screen *screen, size_t indent,
			const struct record_capture *capture)
{
	screen_print(screen, STYLE_PLAIN, "%*s", (int)indent, "");
	screen_print(screen, STYLE_BOLD, "%s", capture->lane);
	if (capture->state != CAPTURE_SUMMARY_WRITTEN) {
		screen_print(screen, STYLE_BAD, "  %s", capture_state_words(capture));
	} else {
		if (lane_run_count(capture) > 1)
			screen_print(screen, STYLE_DIM, "  median of %zu runs",
				     lane_run_count(capture));
		print_slowdown(screen, &capture->perturbation);
	}
	heading_end(screen, &capture->caveats);
}

static void add_metric(struct table *table, const struct lane_summary *summary,
		       const struct summary_metric *metric, bool cut_short)
{
	/* A workload that died at its start allocated nothing, but that is no figure of it. */
	if (cut_short && metric->value == 0)
		return;
	table_row(table);
	/* The name stays, since gates and budgets go by it. */
	const char *title = pairs_get(&summary->titles, metric->name);
	if (title)
		table_cell(table, STYLE_PLAIN, "%s (%s)", title, metric->name);
	else
		table_cell(table, STYLE_PLAIN, "%s", metric->name);
	table_cell(table, STYLE_BOLD, "%s", metric_figure(metric).text);
	table_range(table, STYLE_DIM, metric->low, metric->high, metric->unit);
}

void lane_print_figures(const struct block *block, const struct record_capture *capture, bool all)
{
	const struct lane_summary *summary = block->summary;
	EACH(finding, summary->findings)
		screen_paragraph(block->screen, STYLE_BOLD, block->indent, *finding);
	AUTO_TABLE struct table table = { .indent = block->indent };
	table_column(&table, "", ALIGN_LEFT);
	table_column(&table, "", ALIGN_RIGHT);
	table_column(&table, "", ALIGN_RIGHT);
	bool cut_short = caveat_find(&capture->caveats, "workload_failed");
	AUTO_FREE const struct summary_metric **headline = headline_metrics(summary);
	for (size_t i = 0; all ? i < summary->metrics.count : headline[i] != NULL; i++)
		add_metric(&table, summary, all ? &summary->metrics.items[i] : headline[i],
			   cut_short);
	table_print(&table, block->screen);
}

void lane_note_interpreter(struct caveat_groups *caveats, const char *workload,
			   const struct profile *profile)
{
	AUTO_FREE const struct interpreter **of_frame =
		xcalloc(profile->frame_count + 1, sizeof *of_frame);
	const struct interpreter *found = NULL;
	for (size_t i = 0; i < profile->frame_count; i++) {
		if (interpreter_named_it(profile->frames[i].function))
			return;
		bool as_before =
			i && str_equal(profile->frames[i].module, profile->frames[i - 1].module);
		of_frame[i] =
			as_before ? of_frame[i - 1] : interpreter_find(profile->frames[i].module);
	}
	int64_t lead = 0, cost = 0;
	for (size_t i = 0; i < profile->stack_count; i++) {
		const struct profile_stack *stack = &profile->stacks[i];
		const struct interpreter *own = stack->depth ? of_frame[stack->frames[0]] : NULL;
		cost += own ? stack->values[0] : 0;
		if (own && stack->values[0] > lead) {
			lead = stack->values[0];
			found = own;
		}
	}
	if (!found || cost <= profile_total(profile, 0) / 2)
		return;
	AUTO_FREE char *message = xasprintf("Most of this profile is the %s interpreter's own "
					    "code, and not your %s functions. %s",
					    found->language, found->language, found->advice);
	caveat_groups_add(caveats, workload, NULL, "interpreter", message);
}

static bool print_profiles(const struct lane_view *view, struct block *block, struct error *error)
{
	block->top = view->top ? view->top : SITE_LIMIT;
	EACH(entry, block->summary->profiles) {
		if (!view->top && !headline_has_profile(block->summary, entry))
			continue;
		AUTO_FREE char *path = summary_profile_path(view->run_directory, entry, error);
		AUTO_PROFILE struct profile *profile =
			path ? profile_read_leaves(path, error) : NULL;
		if (!profile)
			return false;
		profile_table_print(block, entry->name, profile, 0, RANK_LEAVES);
		lane_note_interpreter(view->caveats, view->workload, profile);
	}
	return true;
}

bool lane_print(const struct lane_view *view, const struct record_capture *capture,
		struct error *error)
{
	lane_print_heading(view->screen, view->indent, capture);
	if (capture->state != CAPTURE_SUMMARY_WRITTEN)
		return true;
	struct lane_summary *read = lane_results_read(view->run_directory, capture, error);
	AUTO_LANE_SUMMARY struct lane_summary *summary =
		read ? read : lane_results_stand_in(capture);
	struct block block = { view->screen, view->indent + 2, summary,
			       view->top ? view->top : ROW_LIMIT, view->more };
	lane_print_figures(&block, capture, view->top > 0);
	EACH(table, summary->tables)
		if (view->top || headline_has_table(summary, table))
			lane_table_print(&block, table, NO_COLUMN);
	return read && print_profiles(view, &block, error);
}
