#include "core/compare/two_runs.h"

#include <string.h>

struct entry {
	char *label;
	struct source_place place;
	size_t next_alike; /* the next entry with the same key, or 0 */
	size_t last_added, last_taken; /* of those that follow it, to spare a walk; or 0 */
	bool matched;
};

/* The baseline's records. */
struct index {
	struct entry *entries;
	size_t count;
	json_object *by_key; /* to the number of the first entry */
};

static void index_free(struct index *index)
{
	for (size_t i = 0; i < index->count; i++)
		free(index->entries[i].label);
	free(index->entries);
	json_object_put(index->by_key);
}

static int by_text(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

/* The same whatever the order of the parameters. Another tool knows only a command, or the label
 * that an export gave it. */
static char *key_of(const struct two_runs *runs, const json_object *record)
{
	if (runs->baseline.foreign || runs->candidate.foreign)
		return record_label(record);
	AUTO_STRLIST struct strlist parts = { 0 };
	JSON_EACH_MEMBER(param, json_get(record, "params"))
		strlist_add_owned(
			&parts, xasprintf("%s=%s", JSON_KEY(param), json_line(JSON_VALUE(param))));
	if (parts.count)
		qsort(parts.items, parts.count, sizeof *parts.items, by_text);
	strlist_add(&parts, json_line(json_get(record, "name")));
	strlist_add(&parts, json_line(json_get(record, "variant")));
	return strlist_join(&parts, " ");
}

static json_object *next_wanted(const struct two_runs *runs, struct compare_source *source,
				struct error *error)
{
	enum source_part part = source == &runs->baseline ? SOURCE_NAMES : SOURCE_FIGURES;
	json_object *record;
	while ((record = compare_source_next(source, part, error)) && runs->wanted &&
	       !runs->wanted(record, runs->context))
		json_object_put(record);
	return record;
}

static void index_add(struct index *index, const char *key, bool is_alias)
{
	int64_t first = json_get_int(index->by_key, key, -1);
	if (first < 0) {
		json_set_int(index->by_key, key, (int64_t)index->count - 1);
	} else if (!is_alias) {
		struct entry *head = &index->entries[first];
		struct entry *last = head->last_added ? &index->entries[head->last_added] : head;
		while (last->next_alike)
			last = &index->entries[last->next_alike];
		head->last_added = last->next_alike = index->count - 1;
	}
}

static bool index_build(struct index *index, struct two_runs *runs, struct error *error)
{
	index->by_key = json_object_new_object();
	for (json_object *record; (record = next_wanted(runs, &runs->baseline, error));
	     json_object_put(record)) {
		AUTO_FREE char *key = key_of(runs, record);
		*ARRAY_ADD(index->entries, index->count) =
			(struct entry){ record_label(record), runs->baseline.place };
		index_add(index, key, false);
		if (runs->candidate.foreign && json_get_string(record, "command"))
			index_add(index, json_get_string(record, "command"), true);
	}
	return !error->message;
}

/* Repeats of one name are matched in their order. */
static struct entry *index_take(struct index *index, const char *key)
{
	int64_t first = json_get_int(index->by_key, key, -1);
	if (first < 0 || (size_t)first >= index->count)
		return NULL;
	struct entry *head = &index->entries[first];
	struct entry *entry = head->last_taken ? &index->entries[head->last_taken] : head;
	while (entry->matched && entry->next_alike)
		entry = &index->entries[entry->next_alike];
	head->last_taken = (size_t)(entry - index->entries);
	if (entry->matched)
		return NULL;
	entry->matched = true;
	return entry;
}

static bool compare_records(struct two_runs *runs, struct comparison *comparison,
			    const struct entry *entry, const json_object *candidate,
			    size_t workloads, struct error *error)
{
	AUTO_JSON json_object *baseline = compare_source_at(&runs->baseline, entry->place, error);
	if (!baseline)
		return false;
	AUTO_PAIRING struct pairing pairing = {
		.baseline = { baseline, runs->baseline.name, runs->baseline.run.directory },
		.candidate = { candidate, runs->candidate.name, runs->candidate.run.directory },
		.trusts_unpaired = runs->trusts_unpaired,
	};
	comparison_add(comparison, &pairing, 1, VERDICT_ERROR_RATE / (double)workloads);
	JSON_EACH(capture, json_get(baseline, "captures"))
		runs->outcome.unusable_captures += !record_capture_is_usable(capture);
	JSON_EACH(capture, json_get(candidate, "captures"))
		runs->outcome.unusable_captures += !record_capture_is_usable(capture);
	return true;
}

static void name_lone_workload(struct comparison *comparison, const char *list, const char *label,
			       const struct compare_source *source)
{
	AUTO_FREE char *message = xasprintf(
		"Only in %s, and so not compared. Record both sides with the same workloads.",
		source->name);
	json_push(json_get(comparison_ending(comparison), list), json_string(label));
	comparison_add_caveat(comparison, label, list, message);
}

/* It was named after its command, and not by a catalog. */
static bool names_are_incidental(const struct compare_source *source)
{
	return !json_get(source->run.info, "catalog_path") &&
	       !json_get(json_at(json_get(source->foreign, "records"), 0), "benchmarks");
}

/* `profrun -- ./old` and `profrun -- ./new` can only be meant for each other. */
static struct entry *take_only_command(struct two_runs *runs, struct index *index,
				       struct comparison *comparison)
{
	const struct compare_source *candidate = &runs->candidate;
	int64_t count = candidate->foreign
				? (int64_t)json_length(json_get(candidate->foreign, "records"))
				: json_get_int(candidate->run.info, "workload_count", 0);
	if (index->count != 1 || count != 1 || !names_are_incidental(&runs->baseline) ||
	    !names_are_incidental(candidate))
		return NULL;
	AUTO_FREE char *message =
		xasprintf("Each side has one command, so they are compared although the baseline's "
			  "is named '%s'. Check that they do the same work.",
			  index->entries->label);
	comparison_add_caveat(comparison, NULL, "name_differs", message);
	index->entries->matched = true;
	return index->entries;
}

static bool compare_candidates(struct two_runs *runs, struct index *index,
			       struct comparison *comparison, struct error *error)
{
	for (;;) {
		AUTO_JSON json_object *record = next_wanted(runs, &runs->candidate, error);
		if (!record)
			return !error->message;
		AUTO_FREE char *key = key_of(runs, record), *label = record_label(record);
		struct entry *entry = index_take(index, key);
		if (!entry && runs->baseline.foreign)
			entry = index_take(index, json_get_string(record, "command"));
		if (!entry)
			entry = take_only_command(runs, index, comparison);
		runs->outcome.failed_records += !record_is_ok(record);
		if (!entry)
			name_lone_workload(comparison, "only_in_candidate", label,
					   &runs->candidate);
		else if (!compare_records(runs, comparison, entry, record, index->count, error))
			return false;
	}
}

static void compare_hosts(const struct two_runs *runs, struct comparison *comparison)
{
	static const char *const keys[] = { "hostname", "cpu_model", "cpu_count", "arch",
					    "kernel" };
	AUTO_TEXT struct text found = { 0 };
	for (size_t i = 0; i < COUNT_OF(keys); i++) {
		json_object *before = json_get(compare_source_host(&runs->baseline), keys[i]);
		json_object *after = json_get(compare_source_host(&runs->candidate), keys[i]);
		if (before && after && !json_object_equal(before, after))
			text_addf(&found, "%s%s %s and %s", found.length ? "; " : "", keys[i],
				  json_line(before), json_line(after));
	}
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
	if (comparison->has_noisy_ratio)
		comparison_add_caveat(comparison, NULL, "unpaired",
				      runs->trusts_unpaired ? gated : shown);
	compare_hosts(runs, comparison);
	note_unfinished(&runs->baseline, comparison);
	note_unfinished(&runs->candidate, comparison);
}

bool two_runs_compare(struct two_runs *runs, struct comparison *comparison, struct error *error)
{
	CLEANUP(index_free) struct index index = { 0 };
	json_object *ending = comparison_ending(comparison);
	json_object *removed = json_ensure_array(ending, "only_in_baseline");
	json_object *added = json_ensure_array(ending, "only_in_candidate");
	if (!index_build(&index, runs, error) ||
	    !compare_candidates(runs, &index, comparison, error))
		return false;
	for (size_t i = 0; i < index.count; i++)
		if (!index.entries[i].matched)
			name_lone_workload(comparison, "only_in_baseline", index.entries[i].label,
					   &runs->baseline);
	if (runs->wanted && !index.count && !json_length(added))
		return error_set(error, "--workload selects nothing in %s or %s",
				 runs->baseline.name, runs->candidate.name);
	if (json_length(removed) == index.count)
		return error_set(
			error,
			"%s and %s have no %sworkload in common; their first are %.200s and "
			"%.200s",
			runs->baseline.name, runs->candidate.name, runs->wanted ? "selected " : "",
			json_length(removed) ? json_line(json_at(removed, 0)) : "none",
			json_length(added) ? json_line(json_at(added, 0)) : "none");
	add_run_caveats(runs, comparison);
	comparison_finish(comparison);
	runs->outcome.totals = comparison->totals;
	return true;
}

void two_runs_close(struct two_runs *runs)
{
	compare_source_close(&runs->baseline);
	compare_source_close(&runs->candidate);
}
