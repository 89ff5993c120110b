#include "core/view/caveat_groups.h"

#include <ctype.h>
#include <string.h>

#include "core/view/completeness.h"
#include "core/view/stored_comparison.h"
#include "core/view/wording.h"

enum { MANY_GROUPS = 200, NAMED_LIMIT = 3 };

/* Digits inside a word, as in "file2.c", belong to a name. */
static size_t figure_length(const char *start, const char *at)
{
	bool starts_word = at == start || at[-1] == ' ' || at[-1] == '(';
	return starts_word && isdigit((unsigned char)*at) ? strspn(at, "0123456789.,") : 0;
}

static bool are_alike(const char *first, const char *second)
{
	const char *a = first, *b = second;
	while (*a && *b) {
		size_t in_a = figure_length(first, a), in_b = figure_length(second, b);
		if (!(in_a && in_b) && *a != *b)
			return false;
		a += in_a && in_b ? in_a : 1;
		b += in_a && in_b ? in_b : 1;
	}
	return *a == *b;
}

static bool belongs(const struct caveat_group *group, const char *workload, const char *lane,
		    const char *kind, const char *message)
{
	if (!str_equal(group->kind, kind) || !lane != !group->lanes.count)
		return false;
	/* Two that one workload has are about different things, such as two lines of its input. */
	bool is_another = workload && group->workloads.count &&
			  !str_equal(workload, group->workloads.items[0]);
	return str_equal(group->message, message) ||
	       (is_another && are_alike(group->message, message));
}

struct caveat_group *caveat_groups_add(struct caveat_groups *groups, const char *workload,
				       const char *lane, const char *kind, const char *message)
{
	size_t at = 0;
	while (at < groups->count && !belongs(&groups->items[at], workload, lane, kind, message))
		at++;
	if (at == groups->count)
		*ARRAY_ADD(groups->items, groups->count) =
			(struct caveat_group){ xstrdup(kind), xstrdup(message) };
	struct caveat_group *group = &groups->items[at];
	group->figures_differ |= !str_equal(group->message, message);
	if (lane && !strlist_contains(&group->lanes, lane))
		strlist_add(&group->lanes, lane);
	if (workload && !str_equal(workload, group->latest_workload)) {
		text_replace(&group->latest_workload, workload);
		if (group->workload_count++ < NAMED_LIMIT)
			strlist_add(&group->workloads, workload);
	}
	return group;
}

void caveat_groups_add_list(struct caveat_groups *groups, const char *workload, const char *lane,
			    const struct caveat_list *caveats, bool are_key)
{
	EACH(caveat, *caveats)
		caveat_groups_add(groups, workload, lane, caveat->kind, caveat->message)->is_key |=
			are_key;
}

static bool is_about_noise(const char *kind)
{
	static const char *const kinds[] = { "outliers",      "slow_first_run", "drift",
					     "host_busy",     "steal_time",	"power_saving",
					     "control_failed" };
	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		if (str_equal(kind, kinds[i]))
			return true;
	return false;
}

void caveat_groups_add_own(struct caveat_groups *groups, const struct record *record, bool are_key)
{
	AUTO_FREE char *label = label_of_record(record);
	bool failed = record->status != RECORD_OK;
	if (failed) {
		AUTO_FREE char *workload = label_format(record->name, &record->params, NULL);
		names_number(&groups->failed, workload);
	}
	/* A busy host may be why it ran out of time, but is not why it failed. */
	EACH(caveat, record->caveats)
		if (!failed || record->status == RECORD_TIMED_OUT || !is_about_noise(caveat->kind))
			caveat_groups_add(groups, label, NULL, caveat->kind, caveat->message)
				->is_key |= are_key || failed;
}

void caveat_groups_add_capture(struct caveat_groups *groups, const struct record *record,
			       const struct record_capture *capture, bool are_key)
{
	if (capture_follows_failure(record, capture))
		return;
	AUTO_FREE char *label = label_of_record(record);
	bool cut_short = caveat_find(&capture->caveats, "workload_failed");
	are_key |= capture->state != CAPTURE_SUMMARY_WRITTEN || cut_short;
	EACH(caveat, capture->caveats)
		if (!cut_short || !str_ends(caveat->kind, "_samples"))
			caveat_groups_add(groups, label, capture->lane, caveat->kind,
					  caveat->message)
				->is_key |= are_key;
}

void caveat_groups_add_record(struct caveat_groups *groups, const struct record *record,
			      const struct selection *selection)
{
	caveat_groups_add_own(groups, record, false);
	EACH(capture, record->captures)
		if (selection_has_lane(selection, capture->lane))
			caveat_groups_add_capture(groups, record, capture, false);
}

bool caveat_groups_has_failure(const struct caveat_groups *groups, const struct workload_id *id)
{
	AUTO_FREE char *label = label_format(id->name, &id->params, NULL);
	return names_contain(&groups->failed, label);
}

static bool is_only_of_failures(const struct caveat_groups *groups,
				const struct comparison_caveat *caveat)
{
	EACH(label, caveat->workloads)
		if (!names_contain(&groups->failed, *label))
			return false;
	return caveat->workloads.count && caveat->workload_count <= groups->failed.list.count;
}

void caveat_groups_add_comparison(struct caveat_groups *groups,
				  const struct comparison_ending *ending, const char *line)
{
	for (size_t i = 0; i < ending->caveat_count; i++) {
		const struct comparison_caveat *caveat = &ending->caveats[i];
		/* The capture's own caveat says why, and the gate has a line of its own. */
		bool is_told =
			(!ending->of_two_runs && str_equal(caveat->kind, "lane_not_compared")) ||
			(line && strstr(line, caveat->message));
		bool of_gate = line && (str_equal(caveat->kind, "gate_not_evaluated") ||
					str_equal(caveat->kind, "too_few_runs"));
		if (!is_told && !is_only_of_failures(groups, caveat))
			caveat_groups_add(groups, NULL, NULL, caveat->kind, caveat->message)
				->is_key = !of_gate;
	}
}

void caveat_groups_add_run(struct caveat_groups *groups, const struct stored_run *run)
{
	CLEANUP(caveat_list_free) struct caveat_list caveats = run_caveats(run);
	caveat_groups_add_list(groups, NULL, NULL, &caveats, true);
}

void caveat_groups_add_unreadable(struct caveat_groups *groups, const char *workload,
				  struct record_capture *capture, const char *cause)
{
	const struct record_caveat *caveat =
		caveat_add(&capture->caveats, "results_unreadable",
			   "%s. Copy the run's whole folder, or run the workload again.", cause);
	if (groups)
		caveat_groups_add(groups, workload, capture->lane, caveat->kind, caveat->message)
			->is_key = true;
}

bool caveat_groups_are_many(const struct caveat_groups *groups)
{
	return groups->count >= MANY_GROUPS;
}

char *caveat_group_subject(const struct caveat_group *group)
{
	AUTO_FREE char *lanes = strlist_join(&group->lanes, ", ");
	struct text subject = { 0 };
	text_addf(&subject, "%s%s", lanes, *lanes && group->workloads.count ? " on " : "");
	for (size_t i = 0; i < group->workloads.count; i++)
		text_addf(&subject, "%s%s",
			  i == 0			    ? ""
			  : i == 1 && group->figures_differ ? "; likewise "
							    : ", ",
			  group->workloads.items[i]);
	if (group->workload_count > group->workloads.count)
		text_addf(&subject, " and %zu more",
			  group->workload_count - group->workloads.count);
	return text_take(&subject);
}

/* A log gets one line, with the kind as scripts know it. */
static void print_group(const struct caveat_group *group, const struct screen *screen)
{
	AUTO_FREE char *subject = caveat_group_subject(group);
	AUTO_FREE char *kind = screen->width ? words_of(group->kind) : xstrdup(group->kind);
	AUTO_FREE char *heading = xasprintf("caveat: %s%s%s%s", kind, *subject ? " (" : "", subject,
					    *subject ? ")" : "");
	if (screen->width)
		screen_paragraph(screen, STYLE_WARN, 0, heading);
	else
		screen_print(screen, STYLE_WARN, "%s: ", heading);
	screen_paragraph(screen, STYLE_PLAIN, screen->width ? 2 : 0,
			 *group->message ? group->message : "\n");
}

static void group_free(struct caveat_group *group)
{
	free(group->kind);
	free(group->message);
	free(group->latest_workload);
	strlist_free(&group->lanes);
	strlist_free(&group->workloads);
}

void caveat_groups_flush(struct caveat_groups *groups, const struct screen *screen, size_t kept)
{
	struct caveat_groups left = { .failed = groups->failed };
	size_t keys = 0;
	EACH(group, *groups)
		keys += group->is_key;
	EACH(group, *groups) {
		if (group->is_key && keys-- <= kept) {
			*ARRAY_ADD(left.items, left.count) = *group;
			continue;
		}
		if (screen->out)
			print_group(group, screen);
		group_free(group);
	}
	free(groups->items);
	*groups = left;
}

void caveat_groups_free(struct caveat_groups *groups)
{
	caveat_groups_flush(groups, &(struct screen){ 0 }, 0);
	names_free(&groups->failed);
}

bool caveat_groups_print_run(const struct screen *screen, struct stored_run *run,
			     const struct selection *selection, struct error *error)
{
	AUTO_CAVEAT_GROUPS struct caveat_groups groups = { 0 };
	AUTO_COMPARISON_ENDING struct comparison_ending ending = { 0 };
	if (!screen->out)
		return true;
	if (!stored_run_rewind(run, error))
		return false;
	run->part = RECORD_CAVEATS;
	EACH_SELECTED(record, selection, run, error) {
		caveat_groups_add_record(&groups, record, selection);
		if (caveat_groups_are_many(&groups))
			caveat_groups_flush(&groups, screen, 0);
	}
	if (!error->message && stored_comparison_read(run, selection, NULL, NULL, &ending, error)) {
		caveat_groups_add_run(&groups, run);
		caveat_groups_add_comparison(&groups, &ending, NULL);
	}
	caveat_groups_flush(&groups, screen, 0);
	return !error->message;
}
