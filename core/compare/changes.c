#include "core/compare/changes.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "core/record/profile.h"
#include "lib/base/text.h"
#include "lib/stats/rank.h"

enum { CHANGE_LIMIT = 5, RUST_HASH_DIGITS = 16 };
#define LEAST_OF_LARGEST 0.02 /* a move smaller than this share of the largest is left out */

struct source {
	struct profile *profile;
	struct strlist names; /* stable, by frame */
};

/* A stack's cost, or the sum of a function's; [0] is the baseline's and [1] the candidate's. */
struct cost {
	const char *function, *caller;
	double values[2], samples[2];
	double margin; /* of the difference, if it is sampled */
};

struct costs {
	struct cost *items;
	size_t count;
};

/* Cuts a last ".isra.0", ".cold" or the like, which a compiler gives to its clones. */
static bool cut_clone_suffix(char *name)
{
	static const char *const suffixes[] = { ".isra", ".constprop", ".part",
						".cold", ".lto_priv",  ".llvm" };
	size_t length = strlen(name), end = length;
	while (end && isdigit((unsigned char)name[end - 1]))
		end--;
	end = end && end < length && name[end - 1] == '.' ? end - 1 : length;
	for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
		size_t size = strlen(suffixes[i]);
		if (end > size && str_starts(name + end - size, suffixes[i])) {
			name[end - size] = '\0';
			return true;
		}
	}
	return false;
}

char *changes_stable_name(const char *function)
{
	/* A demangled clone, and the offset of code that has no symbol. */
	static const char *const markers[] = { " [clone ", "+0x" };
	char *name = xasprintf("%s", str_starts(function, "0x") ? "[unknown]" : function);
	for (size_t i = 0; i < COUNT_OF(markers); i++) {
		char *found = strstr(name, markers[i]);
		if (found && found != name)
			*found = '\0';
	}
	while (cut_clone_suffix(name))
		continue;
	char *hash = strrchr(name, 'h');
	if (hash && hash - name > 2 && str_starts(hash - 2, "::") &&
	    strlen(hash + 1) == RUST_HASH_DIGITS &&
	    strspn(hash + 1, "0123456789abcdef") == RUST_HASH_DIGITS)
		hash[-2] = '\0';
	return name;
}

static void source_free(struct source *source)
{
	profile_free(source->profile);
	strlist_free(&source->names);
}

static bool source_read(struct source *source, const struct side *side, const json_object *entry,
			struct error *error)
{
	if (source->profile)
		return true;
	source->profile = profile_read_stored(side->directory, entry, error);
	for (size_t i = 0; source->profile && i < source->profile->frame_count; i++)
		strlist_add_owned(&source->names,
				  changes_stable_name(source->profile->frames[i].function));
	return source->profile != NULL;
}

static size_t find_column(const struct profile *profile, const char *name)
{
	size_t i = 0;
	while (i < profile->column_count && !str_equal(profile->columns[i].name, name))
		i++;
	return i;
}

static bool add_costs(struct costs *costs, const struct source *source, size_t side,
		      const char *column_name)
{
	const struct profile *profile = source->profile;
	const char *const *names = strlist_words(&source->names);
	size_t column = find_column(profile, column_name),
	       samples = find_column(profile, "samples");
	if (column == profile->column_count)
		return false;
	for (size_t i = 0; i < profile->stack_count; i++) {
		const struct profile_stack *stack = &profile->stacks[i];
		struct cost *cost = ARRAY_ADD(costs->items, costs->count);
		cost->function = stack->depth ? names[stack->frames[0]] : "[unknown]";
		cost->caller = stack->depth > 1 ? names[stack->frames[1]] : "";
		cost->values[side] = (double)stack->values[column];
		if (samples < profile->column_count)
			cost->samples[side] = (double)stack->values[samples];
	}
	return true;
}

static double difference(const struct cost *cost)
{
	return cost->values[1] - cost->values[0];
}

static int by_names(const void *left, const void *right)
{
	const struct cost *a = left, *b = right;
	int order = strcmp(a->function, b->function);
	return order ? order : strcmp(a->caller, b->caller);
}

static int by_movement(const void *left, const void *right)
{
	double a = fabs(difference(left)), b = fabs(difference(right));
	return a == b ? by_names(left, right) : (a < b) - (a > b);
}

static void add_cost(struct cost *sum, const struct cost *cost)
{
	for (size_t side = 0; side < 2; side++) {
		sum->values[side] += cost->values[side];
		sum->samples[side] += cost->samples[side];
	}
}

/* Leaves one cost for each function, with the caller under which it moved most. */
static void sum_by_function(struct costs *costs)
{
	qsort(costs->items, costs->count, sizeof *costs->items, by_names);
	const struct cost *next = costs->items, *end = next + costs->count;
	for (costs->count = 0; next < end;) {
		struct cost function = { .function = next->function, .caller = "" };
		for (double most = 0; next < end && str_equal(next->function, function.function);) {
			struct cost call = *next++;
			for (; next < end && by_names(next, &call) == 0; next++)
				add_cost(&call, next);
			add_cost(&function, &call);
			if (fabs(difference(&call)) > most) {
				most = fabs(difference(&call));
				function.caller = call.caller;
			}
		}
		costs->items[costs->count++] = function;
	}
}

/* Counts of samples are taken as Poisson. The largest movers are picked from all the functions, so
 * the error rate is divided among all. */
static void set_margins(struct costs *costs)
{
	double z = stats_normal_bound(VERDICT_ERROR_RATE / (double)costs->count);
	for (struct cost *cost = costs->items; cost < costs->items + costs->count; cost++) {
		double variance = 0;
		for (size_t side = 0; side < 2; side++)
			if (cost->samples[side] > 0)
				variance += pow(cost->values[side], 2) / cost->samples[side];
		cost->margin = z * sqrt(variance);
	}
}

static json_object *change_to_json(const struct cost *cost, const char *lane,
				   const json_object *column)
{
	json_object *change = json_object_new_object();
	json_set_string(change, "function", cost->function);
	json_set_string(change, "caller", *cost->caller ? cost->caller : NULL);
	json_set_string(change, "lane", lane);
	json_set_string(change, "column", json_get_string(column, "name"));
	json_set_string(change, "unit", json_get_string_or(column, "unit", ""));
	json_set_number(change, "baseline_value", cost->values[0]);
	json_set_number(change, "candidate_value", cost->values[1]);
	json_set_number(change, "difference", difference(cost));
	if (cost->margin > 0) {
		json_set_number(change, "low", floor(difference(cost) - cost->margin));
		json_set_number(change, "high", ceil(difference(cost) + cost->margin));
	}
	return change;
}

static void explain_row(struct verdict_row *row, const struct source sources[2], const char *lane,
			const json_object *column)
{
	struct costs costs = { 0 };
	const char *name = json_get_string(column, "name");
	bool both =
		add_costs(&costs, &sources[0], 0, name) && add_costs(&costs, &sources[1], 1, name);
	AUTO_FREE struct cost *items = costs.items;
	if (!both || !items)
		return;
	sum_by_function(&costs);
	set_margins(&costs);
	qsort(items, costs.count, sizeof *items, by_movement);

	/* Where nothing is known to have changed, only a move that would count by itself is told.
	 */
	double least = fabs(difference(items)) * LEAST_OF_LARGEST, total = 0;
	for (size_t i = 0; i < costs.count; i++)
		total += items[i].values[0];
	if (!verdict_is_change(row))
		least = fmax(least, total * row->threshold);
	for (size_t i = 0, told = 0; i < costs.count && told < CHANGE_LIMIT; i++) {
		if (fabs(difference(&items[i])) <= fmax(least, items[i].margin))
			continue;
		if (!row->changes)
			row->changes = json_object_new_array();
		json_push(row->changes, change_to_json(&items[i], lane, column));
		told++;
	}
}

/* With a NULL metric, the lane's first row that changed. */
static struct verdict_row *find_row(struct verdict_rows rows, const char *lane, const char *metric)
{
	for (struct verdict_row *row = rows.items; row < rows.items + rows.count; row++)
		if (str_equal(row->lane, lane) && !row->benchmark &&
		    (metric ? str_equal(row->metric, metric) : verdict_is_change(row)))
			return row;
	return NULL;
}

static json_object *column_with(json_object *columns, const char *key, const char *value)
{
	JSON_EACH(column, columns)
		if (str_equal(json_get_string(column, key), value))
			return column;
	return NULL;
}

/* The row that a column explains, or NULL. It explains the lane's metric of the same name. A
 * profile's main column, if it is sampled or has no such metric, explains the wall time or else
 * whatever of the lane's changed. */
static struct verdict_row *row_for_column(struct verdict_rows rows, const char *lane,
					  json_object *columns, const json_object *column)
{
	bool sampled = column_with(columns, "name", "samples") != NULL;
	json_object *time = column_with(columns, "unit", "ns");
	bool is_main = column == (time ? time : json_at(columns, 0));
	struct verdict_row *own = find_row(rows, lane, json_get_string_or(column, "name", ""));
	if (own && (verdict_is_change(own) || !sampled))
		return own->verdict == VERDICT_SAME || isnan(own->ratio) ? NULL : own;
	if (!is_main)
		return NULL;
	struct verdict_row *wall = find_row(rows, NULL, "wall_ns");
	struct verdict_row *changed = find_row(rows, lane, NULL);
	if (changed && !changed->changes && !(sampled && wall))
		return changed;
	if (!wall)
		return own ? own : find_row(rows, lane, "samples");
	return wall->verdict == VERDICT_SAME || isnan(wall->ratio) ? NULL : wall;
}

static bool explain_by_profile(const struct pairing *pairing, struct verdict_rows rows,
			       const char *lane, const json_object *before,
			       const json_object *after, struct error *error)
{
	struct source sources[2] = { 0 };
	json_object *columns = json_get(after, "columns");
	bool readable = true;
	JSON_EACH(column, columns) {
		struct verdict_row *row = row_for_column(rows, lane, columns, column);
		if (!row || !readable)
			continue;
		readable = source_read(&sources[0], &pairing->baseline, before, error) &&
			   source_read(&sources[1], &pairing->candidate, after, error);
		if (readable)
			explain_row(row, sources, lane, column);
	}
	source_free(&sources[0]);
	source_free(&sources[1]);
	return readable;
}

void changes_explain(struct pairing *pairing, struct verdict_rows *rows, json_object *holder)
{
	if (pairing->end_row == pairing->first_row)
		return;
	struct verdict_rows own = { rows->items + pairing->first_row,
				    pairing->end_row - pairing->first_row };
	JSON_EACH(capture, json_get(pairing->candidate.record, "captures")) {
		const char *lane = json_get_string_or(capture, "kind", "");
		json_object *earlier = json_get(side_summary(&pairing->baseline, lane), "profiles");
		json_object *later = json_get(side_summary(&pairing->candidate, lane), "profiles");
		if (capture_has_failed_execution(capture) ||
		    capture_has_failed_execution(record_capture(pairing->baseline.record, lane)))
			continue;
		JSON_EACH_MEMBER(profile, later) {
			AUTO_ERROR struct error error = { 0 };
			json_object *before = json_get(earlier, JSON_KEY(profile));
			if (before && !explain_by_profile(pairing, own, lane, before,
							  JSON_VALUE(profile), &error))
				record_add_caveat(holder, "results_unreadable",
						  "The functions that moved cannot be listed: %s. "
						  "Copy the run's whole folder.",
						  error.message);
		}
	}
}
