#include "core/run/whole_tree.h"

#include <math.h>

#define METRIC "tree_memory_bytes"
/* Less than this beside the largest process is a shell or a filter, and changes no conclusion. */
#define NOTABLE_BYTES (8 << 20)

static void withhold_usage(struct record_execution *entry)
{
	entry->user_ns = entry->system_ns = entry->max_rss_bytes = NAN;
}

static void note_lost_usage(struct trial *trial)
{
	struct record *record = trial->record;
	trial->usage_lost = true;
	EACH(entry, record->warmup_executions)
		withhold_usage(entry);
	EACH(entry, record->executions)
		withhold_usage(entry);
	caveat_add(
		&record->caveats, "usage_discarded",
		"A process of the workload ignores SIGCHLD or sets SA_NOCLDWAIT, so the kernel "
		"discards what "
		"its children use. CPU time and max_rss_bytes would be too low, and are left out. "
		"Make it wait for its children to have them.");
}

void whole_tree_note(struct trial *trial, struct attempt *attempt)
{
	struct record *record = trial->record;
	struct record_execution *entry = &attempt->entry;
	const struct keeper_reply *figures = &attempt->execution.figures;
	const struct survey *survey = attempt->survey;
	if (!record->several_processes &&
	    (figures->several_processes || (survey && survey->several_processes))) {
		record->several_processes = true;
		EACH(earlier, record->executions)
			earlier->tree_memory_bytes = NAN;
	}
	if (!record->several_processes)
		entry->tree_memory_bytes = entry->max_rss_bytes;
	else if (survey && survey->with_memory && !survey->memory_hidden &&
		 !isnan(entry->max_rss_bytes))
		entry->tree_memory_bytes = fmax((double)survey->peak.bytes, entry->max_rss_bytes);
	if (survey) {
		trial->surveyed = true;
		trial->others_hold_memory |= survey->beside_largest_bytes >= NOTABLE_BYTES;
		trial->memory_hidden |= survey->memory_hidden;
		int64_t reaped_ns = figures->user_ns + figures->system_ns;
		if (!entry->failed && survey_saw_more(survey, reaped_ns)) {
			note_lost_usage(trial);
			trial->lost_cpu_ns = survey->seen_cpu_ns > reaped_ns
						     ? survey->seen_cpu_ns - reaped_ns
						     : 0;
		}
	}
	if (trial->usage_lost) {
		withhold_usage(entry);
		trial->used_cpu_ns += trial->lost_cpu_ns;
	}
}

bool whole_tree_is_gated(const struct trial *trial)
{
	return trial->record->several_processes &&
	       strlist_contains(&trial->workload->spec->gate, METRIC);
}

/* A first execution may fill a cache or build something, which the later ones then only use. */
void whole_tree_drop_unlike(struct trial *trial, struct execution_list *watched)
{
	if (!trial->record->executions.count)
		return;
	double least = INFINITY, most = -INFINITY;
	EACH(timed, trial->record->executions) {
		least = fmin(least, timed->max_rss_bytes);
		most = fmax(most, timed->max_rss_bytes);
	}
	EACH(entry, *watched)
		if (entry->max_rss_bytes < least / 1.25 - NOTABLE_BYTES / 4.0 ||
		    entry->max_rss_bytes > most * 1.25 + NOTABLE_BYTES / 4.0)
			entry->tree_memory_bytes = NAN;
		else if (entry->tree_memory_bytes <
			 most) /* all together held at least what one did */
			entry->tree_memory_bytes = most;
}

static bool has_figure(const struct execution_list *executions)
{
	EACH(entry, *executions)
		if (!isnan(entry->tree_memory_bytes))
			return true;
	return false;
}

bool whole_tree_needs_execution(struct trial *trial)
{
	const struct workload_spec *spec = trial->workload->spec;
	struct record *record = trial->record;
	whole_tree_drop_unlike(trial, &record->warmup_executions);
	if (has_figure(&record->executions) || has_figure(&record->warmup_executions) ||
	    trial->memory_hidden)
		return false;
	EACH(budget, spec->budgets)
		if (str_equal(budget->metric, METRIC))
			return true;
	/* A command that was to run just once may not bear running again. */
	bool repeats =
		record->executions.count + record->warmup_executions.count + spec->lane_count > 1;
	return repeats && trial->others_hold_memory;
}

void whole_tree_add_caveats(struct trial *trial)
{
	struct record *record = trial->record;
	double largest = metric_list_median(&record->metrics, "max_rss_bytes"),
	       all = metric_list_median(&record->metrics, METRIC);
	if (!record->several_processes || isnan(largest))
		return;
	if (all >= largest + NOTABLE_BYTES)
		caveat_add(
			&record->caveats, "several_processes",
			"It runs several processes, and max_rss_bytes is only that of the largest. "
			"Judge its memory by tree_memory_bytes, which is what they held together.");
	else if (isnan(all) && (trial->others_hold_memory || trial->memory_hidden))
		caveat_add(&record->caveats, "several_processes",
			   "It runs several processes, and max_rss_bytes is only that of the "
			   "largest. tree_memory_bytes is missing: %s.",
			   trial->memory_hidden ? "one of them, such as a setuid program, hides "
						  "its memory from this user"
						: "it needs an untimed execution that is like the "
						  "timed ones, so give it a warm-up, and undo in "
						  "`reset` what an execution leaves");
}
