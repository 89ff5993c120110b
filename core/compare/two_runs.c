#include "core/compare/two_runs.h"

#include <inttypes.h>
#include <string.h>

#include "core/compare/baseline_index.h"
#include "lib/base/text.h"

static int by_text(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

/* Another tool knows a run's workload only by its command, or by the label that an export gave it.
 */
static bool are_mixed(const struct two_runs *runs)
{
	return !runs->baseline.foreign.count != !runs->candidate.foreign.count;
}

/* The same whatever the order of the parameters. The lengths keep any two texts apart. */
static char *key_of(const struct two_runs *runs, const struct record *record)
{
	if (are_mixed(runs))
		return label_of_record(record);
	AUTO_STRLIST struct strlist parts = { 0 };
	EACH(param, record->params)
		strlist_add_owned(&parts, xasprintf("%s=%zu:%s", param->name, strlen(param->value),
						    param->value));
	if (parts.count)
		qsort(parts.items, parts.count, sizeof *parts.items, by_text);
	strlist_add_owned(&parts, xasprintf("%zu:%s", strlen(record->name), record->name));
	if (record->variant)
		strlist_add(&parts, record->variant);
	return strlist_join(&parts, " ");
}

static struct record *next_wanted(const struct two_runs *runs, struct compare_source *source,
				  struct error *error)
{
	enum record_part part = source == &runs->baseline ? RECORD_NAMES : RECORD_FIGURES;
	struct record *record;
	while ((record = compare_source_next(source, part, error)) && runs->wanted &&
	       !runs->wanted(record, runs->context))
		continue;
	return record;
}

static bool index_baseline(struct baseline_index *index, struct two_runs *runs, struct error *error)
{
	for (const struct record *record; (record = next_wanted(runs, &runs->baseline, error));) {
		AUTO_FREE char *key = key_of(runs, record);
		baseline_index_add(index, record, runs->baseline.place, key,
				   are_mixed(runs) ? record->command : NULL);
	}
	return !error->message;
}

/* Another tool does not say what status was expected. One other than 0 passes only if the other
 * side has it too. */
static void judge_exit_status(const struct compare_source *source, struct record *record,
			      const struct record *other)
{
	if (!source->foreign.count || record->status != RECORD_OK ||
	    record->exit_code == NO_INTEGER || record->exit_code == 0 ||
	    (other && record->exit_code == other->exit_code))
		return;
	AUTO_FREE char *message =
		xasprintf("the command exited with status %" PRId64, record->exit_code);
	record->status = RECORD_FAILED;
	record_set_failure(record, "workload", message, NULL);
}

static bool compare_records(struct two_runs *runs, struct comparison *comparison,
			    const struct baseline_entry *entry, struct record *candidate,
			    size_t workloads, struct error *error)
{
	struct record *baseline = compare_source_at(&runs->baseline, entry->place, error);
	if (!baseline)
		return false;
	judge_exit_status(&runs->baseline, baseline, candidate);
	judge_exit_status(&runs->candidate, candidate, baseline);
	AUTO_PAIRING struct pairing pairing = {
		.baseline = { baseline, runs->baseline.name, runs->baseline.run.directory },
		.candidate = { candidate, runs->candidate.name, runs->candidate.run.directory },
		.gate = runs->gate ? runs->gate : candidate->gate,
		.trusts_unpaired = runs->trusts_unpaired,
		.cpu_count = runs->candidate.run.run_info.host.cpu_count,
	};
	comparison_add(comparison, &pairing, 1, VERDICT_ERROR_RATE / (double)workloads);
	EACH(capture, baseline->captures)
		runs->outcome.unusable_captures += !capture_is_usable(capture);
	EACH(capture, candidate->captures)
		runs->outcome.unusable_captures += !capture_is_usable(capture);
	return true;
}

static void name_new_workload(const struct two_runs *runs, struct comparison *comparison,
			      const struct record *record)
{
	AUTO_FREE char *label = label_of_record(record);
	AUTO_FREE char *message = xasprintf(
		"Only in %s, and so not compared. Record both sides with the same workloads.",
		runs->candidate.name);
	strlist_add(&comparison->ending.only_in_candidate, label);
	comparison_add_caveat(comparison, label, "only_in_candidate", message);
}

/* It may only have been renamed, and have got worse. */
static void name_vanished_workload(const struct two_runs *runs, struct comparison *comparison,
				   const struct baseline_entry *entry)
{
	AUTO_FREE char *message = xasprintf("Only in %s, and so not compared. Record the baseline "
					    "again, or select the other workloads with -w.",
					    runs->baseline.name);
	strlist_add(&comparison->ending.only_in_baseline, entry->label);
	bool has_only_times = runs->baseline.foreign.count && !runs->trusts_unpaired;
	if (runs->gate ? runs->gate->count : !entry->is_ungated && !has_only_times)
		comparison_add_unevaluated(comparison, entry->label, "only_in_baseline", message);
	else
		comparison_add_caveat(comparison, entry->label, "only_in_baseline", message);
}

/* It was named after its command, and not by a catalog. */
static bool names_are_incidental(const struct compare_source *source)
{
	if (!source->foreign.count)
		return !source->run.run_info.catalog_path;
	return !source->foreign.items[0]->benchmarks.count &&
	       !source->foreign.items[0]->params.count;
}

/* `profrun -- ./old` and `profrun -- ./new` can only be meant for each other. */
static struct baseline_entry *take_only_command(struct two_runs *runs, struct baseline_index *index,
						struct comparison *comparison)
{
	const struct compare_source *candidate = &runs->candidate;
	int64_t count = candidate->foreign.count ? (int64_t)candidate->foreign.count
						 : candidate->run.run_info.workload_count;
	if (index->count != 1 || count != 1 || !names_are_incidental(&runs->baseline) ||
	    !names_are_incidental(candidate))
		return NULL;
	AUTO_FREE char *message =
		xasprintf("Each side has one command, so they are compared although the baseline's "
			  "is named '%s'. Check that they do the same work.",
			  index->items->label);
	comparison_add_caveat(comparison, NULL, "name_differs", message);
	index->items->matched = true;
	return index->items;
}

static bool compare_candidates(struct two_runs *runs, struct baseline_index *index,
			       struct comparison *comparison, struct error *error)
{
	for (struct record *record; (record = next_wanted(runs, &runs->candidate, error));) {
		AUTO_FREE char *key = key_of(runs, record);
		struct baseline_entry *entry = baseline_index_take(index, key);
		if (!entry && are_mixed(runs) && record->command)
			entry = baseline_index_take(index, record->command);
		if (!entry)
			entry = take_only_command(runs, index, comparison);
		if (!entry)
			name_new_workload(runs, comparison, record);
		else if (!compare_records(runs, comparison, entry, record, index->count, error))
			return false;
		runs->outcome.failed_records += record->status != RECORD_OK;
	}
	return !error->message;
}

static void add_difference(struct text *found, const char *key, const char *before,
			   const char *after)
{
	if (before && after && !str_equal(before, after))
		text_addf(found, "%s%s \"%s\" and \"%s\"", found->length ? "; " : "", key, before,
			  after);
}

static void compare_hosts(const struct two_runs *runs, struct comparison *comparison)
{
	const struct run_host *before = &runs->baseline.run.run_info.host;
	const struct run_host *after = &runs->candidate.run.run_info.host;
	AUTO_TEXT struct text found = { 0 };
	add_difference(&found, "hostname", before->hostname, after->hostname);
	add_difference(&found, "cpu_model", before->cpu_model, after->cpu_model);
	if (before->cpu_count && after->cpu_count && before->cpu_count != after->cpu_count)
		text_addf(&found, "%scpu_count %" PRId64 " and %" PRId64, found.length ? "; " : "",
			  before->cpu_count, after->cpu_count);
	add_difference(&found, "arch", before->arch, after->arch);
	add_difference(&found, "kernel", before->kernel, after->kernel);
	if (!found.length)
		return;
	AUTO_FREE char *message = xasprintf(
		"The runs are from different hosts (%s). Times cannot be compared, and even exact "
		"counts change with the CPU and the libraries. Record both on one host.",
		found.data);
	comparison_add_caveat(comparison, NULL, "host_differs", message);
}

static void note_unfinished(const struct compare_source *source, struct comparison *comparison)
{
	if (!compare_source_is_unfinished(source))
		return;
	AUTO_FREE char *message = xasprintf(
		"%s is unfinished, so workloads may be missing. Complete it with --resume.",
		source->name);
	comparison_add_caveat(comparison, NULL, "run_unfinished", message);
}

static void add_run_caveats(const struct two_runs *runs, struct comparison *comparison)
{
	static const char gated[] =
		"Times from separate runs are gated, as --gate-unpaired asks, so a change in the "
		"host's load can pass for a change in the program. Use variants or --against to "
		"pair them.";
	static const char shown[] =
		"Times from separate runs are unpaired: the host may have changed between them, so "
		"they get no verdict and fail no gate. Use variants or --against to pair them, or "
		"insist with --gate-unpaired.";
	if (comparison->has_unpaired_ratio)
		comparison_add_caveat(comparison, NULL, "unpaired",
				      runs->trusts_unpaired ? gated : shown);
	compare_hosts(runs, comparison);
	note_unfinished(&runs->baseline, comparison);
	note_unfinished(&runs->candidate, comparison);
}

static const char *first_of(const struct strlist *labels)
{
	return labels->count ? labels->items[0] : "none";
}

bool two_runs_compare(struct two_runs *runs, struct comparison *comparison, struct error *error)
{
	CLEANUP(baseline_index_free) struct baseline_index index = { 0 };
	const struct strlist *removed = &comparison->ending.only_in_baseline;
	const struct strlist *added = &comparison->ending.only_in_candidate;
	comparison->ending.of_two_runs = true;
	if (!index_baseline(&index, runs, error) ||
	    !compare_candidates(runs, &index, comparison, error))
		return false;
	EACH(entry, index)
		if (!entry->matched)
			name_vanished_workload(runs, comparison, entry);
	if (runs->wanted && !index.count && !added->count)
		return error_set(error, "--workload selects nothing in %s or %s",
				 runs->baseline.name, runs->candidate.name);
	if (removed->count == index.count)
		return error_set(error,
				 "%s and %s have no %sworkload in common; their first are "
				 "\"%.200s\" and \"%.200s\"",
				 runs->baseline.name, runs->candidate.name,
				 runs->wanted ? "selected " : "", first_of(removed),
				 first_of(added));
	add_run_caveats(runs, comparison);
	comparison_finish(comparison, &runs->outcome);
	return true;
}

void two_runs_close(struct two_runs *runs)
{
	compare_source_close(&runs->baseline);
	compare_source_close(&runs->candidate);
	run_outcome_free(&runs->outcome);
}
