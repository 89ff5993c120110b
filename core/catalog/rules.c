/* Budgets, gates and thresholds. Only a run shows which metrics exist, since a workload's own rows
 * may have any key, so a name that looks wrong is mostly a warning. */
#include <ctype.h>
#include <math.h>
#include <string.h>

#include "core/catalog/loader.h"
#include "lib/base/file.h"
#include "lib/base/units.h"

static const char *const timing_figures[] = { "wall_ns",       "user_ns",	    "system_ns",
					      "max_rss_bytes", "tree_memory_bytes", NULL };

/* Whether one of the name's words, between '_', '-' and '.', is among `words`. */
static bool has_word(const char *name, const char *words)
{
	while (*name) {
		size_t length = strcspn(name, "_-.");
		AUTO_FREE char *word = xasprintf(" %.*s ", (int)length, name);
		if (strcasestr(words, word))
			return true;
		name += length + (name[length] != '\0');
	}
	return false;
}

/* Stricter than str_nearest, which would take a row's own `parse_ns` for `user_ns`. */
static const char *timing_figure_like(const char *name)
{
	static const char *const hints[] = { " wall wal walltime elapsed ", " user usr utime ",
					     " system sys stime ", " rss maxrss " };
	if (key_equal(name, "time"))
		return timing_figures[0];
	for (size_t i = 0; i < COUNT_OF(hints); i++)
		if (has_word(name, hints[i]))
			return timing_figures[i];
	const char *nearest = str_nearest(name, timing_figures);
	return nearest && strncmp(name, nearest, 2) == 0 ? nearest : NULL;
}

static void note_unused_lane(struct entry *entry, const char *lane, struct place at)
{
	struct loader *loader = entry->loader;
	bool is_budget = str_equal(entry->key, "budgets");
	/* An inherited gate or threshold is for those workloads that have the lane. */
	if (!entry->spec->name || (entry->inherited && !is_budget))
		return;
	AUTO_FREE char *message = xasprintf(
		"%s: workload '%.80s' does not use the lane '%s', so %s; add it to `lanes`",
		entry->key, entry->spec->name, lane,
		is_budget ? "this budget counts as broken" : "nothing is compared");
	/* A budget fails aloud when the run ends, but a gate would pass for ever. */
	if (str_equal(entry->key, "gate") && !loader->overrides->lanes)
		problem_error(&loader->problems, at, "%s", message);
	else
		problem_warning(&loader->problems, at, "%s", message);
}

/* A row may have any name, so only one near that of a lane, working or not, is suspect. */
static bool is_meant_as_lane(struct loader *loader, const char *prefix)
{
	AUTO_STRLIST struct strlist names = { 0 };
	const struct lane_file *file;
	for (size_t i = 0; (file = lane_registry_file(loader->registry, i)); i++) {
		const char *base = path_base(file->path);
		strlist_add_owned(&names, file->lane ? xstrdup(file->lane->name)
						     : xstrndup(base, strcspn(base, ".")));
	}
	const char *nearest = str_nearest(prefix, strlist_words(&names));
	return nearest && strncasecmp(prefix, nearest, 2) == 0;
}

/* The lane that `prefix` names, or NULL if it is part of a key of the workload's own. */
static const struct lane *check_lane(struct entry *entry, const char *prefix, struct place at)
{
	struct loader *loader = entry->loader;
	const struct workload_spec *spec = entry->spec;
	const struct lane_uses *chosen = &loader->chosen_lanes;
	const struct lane_use *use = lane_uses_find(chosen->items, chosen->count, prefix);
	if (use)
		return use->lane;
	use = lane_uses_find(spec->lanes, spec->lane_count, prefix);
	if (use && loader->overrides->lanes && str_equal(entry->key, "budgets"))
		problem_warning(&loader->problems, at,
				"budgets: --lanes leaves out '%s', so this budget counts as broken",
				use->lane->name);
	if (use)
		return use->lane;

	const char *failure;
	const struct lane *lane = lanes_look_up(loader, prefix, &failure);
	if (lane)
		note_unused_lane(entry, lane->name, at);
	else if (is_meant_as_lane(loader, prefix))
		problem_warning(&loader->problems, at,
				"%s: this can only be a key of the workload's own rows: %s",
				entry->key, failure);
	return lane;
}

/* `LANE` or `LANE.*` would match no metric, and so could never fail. */
static bool names_whole_lane(struct entry *entry, const char *name, struct place at)
{
	AUTO_FREE char *lane = xstrndup(name, strlen(name) - (str_ends(name, ".*") ? 2 : 0));
	if (!lane_uses_find(entry->spec->lanes, entry->spec->lane_count, lane) ||
	    pairs_get(&entry->spec->better, name))
		return false;
	problem_error(&entry->loader->problems, at,
		      "%s: '%s' is a lane; name each of its metrics, as %s.METRIC", entry->key,
		      lane, lane);
	return true;
}

static char *suggest_metric(const struct lane *lane, const char *typed)
{
	AUTO_STRLIST struct strlist names = { 0 };
	for (size_t i = 0; i < lane->metric_count; i++)
		strlist_add(&names, lane->metrics[i].name);
	/* A slip in "parse.p99" is in its last part, which is all that "*.p99_ns" spells out. */
	AUTO_FREE char *pattern = xasprintf("*%s", strrchr(typed, '.') ? strrchr(typed, '.') : "");
	const char *nearest = str_nearest(typed, strlist_words(&names));
	if (!nearest && pattern[1])
		nearest = str_nearest(pattern, strlist_words(&names));
	if (nearest)
		return xasprintf("did you mean '%s.%s'?", lane->name, nearest);
	return xasprintf("`profrun lanes %s` lists those that it has", lane->name);
}

/* A gate that is wrong here would cost a whole run, or pass for ever. */
static void check_declared(struct entry *entry, const struct lane *lane, const char *metric,
			   struct place at)
{
	struct problems *problems = &entry->loader->problems;
	const struct lane_metric *declared = lane_find_metric(lane, metric);
	bool is_gate = str_ends(entry->key, "gate");
	if (declared && is_gate && better_direction(declared->better) == PROFRUN_NEUTRAL)
		problem_error(problems, at,
			      "%s: %s.%.80s is neither better higher nor lower, so it could never "
			      "fail; give it a budget instead",
			      entry->key, lane->name, metric);
	if (declared || !lane->declares_metrics)
		return;
	AUTO_FREE char *advice = suggest_metric(lane, metric);
	AUTO_FREE char *message = xasprintf("%s: the lane '%s' has no metric '%.80s'; %s",
					    entry->key, lane->name, metric, advice);
	if (is_gate)
		problem_error(problems, at, "%s", message);
	else
		problem_warning(problems, at, "%s", message);
}

/* The metric as records spell it. */
static char *check_metric(struct entry *entry, const char *name, struct place at)
{
	for (size_t i = 0; timing_figures[i]; i++)
		if (key_equal(name, timing_figures[i]))
			return xstrdup(timing_figures[i]);
	const char *dot = strchr(name, '.');
	if (dot) {
		AUTO_FREE char *prefix = xstrndup(name, (size_t)(dot - name));
		const struct lane *lane = check_lane(entry, prefix, at);
		if (lane && !pairs_get(&entry->spec->better, name))
			check_declared(entry, lane, dot + 1, at);
		return lane ? xasprintf("%s%s", lane->name, dot) : xstrdup(name);
	}
	const char *meant =
		pairs_get(&entry->spec->better, name) || pairs_get(&entry->spec->figures, name)
			? NULL
			: timing_figure_like(name);
	if (meant)
		problem_warning(&entry->loader->problems, at,
				"%s: '%.80s' is no timing figure, so it is taken for a key of the "
				"workload's own rows; did you mean '%s'?",
				entry->key, name, meant);
	return xstrdup(name);
}

static void remove_rule(struct metric_rules *rules, const char *metric)
{
	size_t kept = 0;
	for (size_t i = 0; i < rules->count; i++) {
		if (str_equal(rules->items[i].metric, metric))
			free(rules->items[i].metric);
		else
			rules->items[kept++] = rules->items[i];
	}
	rules->count = kept;
}

void rules_free(struct metric_rules *rules)
{
	for (size_t i = 0; i < rules->count; i++)
		free(rules->items[i].metric);
	free(rules->items);
}

typedef bool rule_parser(const char *metric, const char *text, double *value, struct error *error);

/* Gives its value, or NaN after an error. */
static double add_rule(struct entry *entry, const char *metric, const struct node *node,
		       rule_parser *parse, bool at_least, struct metric_rules *rules)
{
	AUTO_ERROR struct error error = { 0 };
	const char *text = value_text(entry->loader, metric, node);
	double value;
	if (text && parse(metric, text, &value, &error)) {
		*ARRAY_ADD(rules->items, rules->count) =
			(struct metric_rule){ xstrdup(metric), value, at_least };
		return value;
	}
	if (text)
		problem_error(&entry->loader->problems, node->at, "%s: %.80s: %s", entry->key,
			      metric, error.message);
	return NAN;
}

/* {at_least: 1, at_most: 2}. The floor is added first. */
static void add_range(struct entry *entry, const char *metric, const struct node *map,
		      rule_parser *parse, struct metric_rules *rules)
{
	static const char *const keys[] = { "at_least", "at_most" };
	double limits[] = { NAN, NAN };
	size_t known = 0;
	for (size_t i = 0; i < COUNT_OF(keys); i++) {
		EACH_MEMBER(member, map)
		{
			if (!key_equal(member->key.text, keys[i]))
				continue;
			limits[i] = add_rule(entry, metric, &member->value, parse, i == 0, rules);
			known++;
			break;
		}
	}
	if (!known || known < map->count)
		problem_error(&entry->loader->problems, map->at,
			      "budgets: %.80s: give at_least or at_most, or both, and no other key",
			      metric);
	else if (limits[0] > limits[1])
		problem_error(&entry->loader->problems, map->at,
			      "budgets: %.80s: at_least is above at_most, so nothing could keep it",
			      metric);
}

static void read_rules(struct entry *entry, const struct node *map, rule_parser *parse,
		       struct metric_rules *rules)
{
	struct loader *loader = entry->loader;
	if (!value_is_map(loader, entry->key, map, ENTRY_LIMIT))
		return;
	AUTO_STRLIST struct strlist seen = { 0 };
	EACH_MEMBER(member, map)
	{
		const struct node *value = &member->value;
		bool is_range = value->kind == NODE_MAP && rules == &entry->spec->budgets;
		if (names_whole_lane(entry, member->key.text, member->key.at) ||
		    (!is_range &&
		     (!value_text(loader, member->key.text, value) || node_is_empty(value))))
			continue;
		if (!is_range && value_is_none(value)) {
			remove_rule(rules, member->key.text);
			continue;
		}
		char *metric = check_metric(entry, member->key.text, member->key.at);
		bool repeated = strlist_contains(&seen, metric);
		strlist_add_owned(&seen, metric);
		if (repeated && !member->key.merged)
			problem_error(&loader->problems, member->key.at, "duplicate key '%.80s'",
				      metric);
		if (repeated)
			continue;
		remove_rule(rules, metric);
		if (is_range)
			add_range(entry, metric, value, parse, rules);
		else
			add_rule(entry, metric, value, parse, false, rules);
	}
}

/* A bare number is in the metric's own unit. Another unit is converted to ns or bytes, and so is
 * refused where the metric's name shows that it is counted otherwise. */
static bool parse_budget(const char *metric, const char *text, double *value, struct error *error)
{
	bool is_time = has_word(metric, " ns "), is_size = has_word(metric, " bytes ");
	bool is_other = has_word(metric, " us ms s sec secs second seconds kb kib mb mib gb gib "
					 "instructions allocations count samples cycles ");
	size_t length = strlen(text);
	AUTO_FREE char *number =
		xstrndup(text, is_time && str_ends(text, "ns") ? length - 2 : length);
	if (!((is_time || is_size) && strchr(text, '%')) && units_parse_real(number, value, NULL))
		return *value >= 0 || error_set(error, "a limit cannot be negative");

	int64_t amount = 0;
	bool parsed;
	if (is_size)
		parsed = units_parse_size(text, &amount, error);
	else if (is_time)
		parsed = units_parse_duration(text, &amount, error);
	else /* "5m" could be minutes, mebibytes or millions */
		parsed = (!is_other && length && tolower((unsigned char)text[length - 1]) != 'm' &&
			  ((strpbrk(text, "bB") && units_parse_size(text, &amount, NULL)) ||
			   units_parse_duration(text, &amount, NULL))) ||
			 error_set(error,
				   "'%.80s' is not a number in the metric's own unit, such as 1.5, "
				   "5_000 or 5e6",
				   text);
	*value = (double)amount;
	return parsed;
}

static bool parse_threshold(const char *metric, const char *text, double *value,
			    struct error *error)
{
	if (!units_parse_real(text, value, error))
		return false;
	if (*value < 0)
		return error_set(error, "it cannot be negative");
	if (*value >= 0.5 && !strchr(text, '%'))
		return error_set(error, "'%.80s' is ambiguous; write %g%% or %g%%", text, *value,
				 *value * 100);
	return true;
}

void rules_read_budgets(struct entry *entry, const struct node *value)
{
	struct metric_rules *budgets = &entry->spec->budgets;
	if (value_is_none(value)) {
		rules_free(budgets);
		*budgets = (struct metric_rules){ 0 };
	} else {
		read_rules(entry, value, parse_budget, budgets);
	}
}

void rules_read_threshold(struct entry *entry, const struct node *value)
{
	AUTO_ERROR struct error error = { 0 };
	if (value->kind != NODE_TEXT)
		read_rules(entry, value, parse_threshold, &entry->spec->thresholds);
	else if (!parse_threshold(NULL, value->text, &entry->spec->threshold, &error))
		problem_error(&entry->loader->problems, value->at, "threshold: %s", error.message);
}

static void take_gate(struct entry *entry, const char *name, struct place at)
{
	if (!names_whole_lane(entry, name, at))
		strlist_add_owned(&entry->spec->gate, check_metric(entry, name, at));
}

void rules_read_gate(struct entry *entry, const struct node *value)
{
	entry->spec->has_gate = true;
	strlist_free(&entry->spec->gate);
	bool switched;
	if (value->kind == NODE_TEXT && units_parse_bool(value->text, &switched, NULL))
		entry->spec->has_gate = !switched;
	else if (!value_is_none(value))
		value_each_name(entry, value, take_gate);
}

void rules_read_better(struct entry *entry, const struct node *value)
{
	static const char *const directions[] = { "higher", "lower", "neutral", NULL };
	if (!value_is_map(entry->loader, entry->key, value, ENTRY_LIMIT))
		return;
	EACH_MEMBER(member, value)
	{
		const char *text = value_text(entry->loader, member->key.text, &member->value);
		const char *nearest = text ? str_nearest(text, directions) : NULL;
		for (size_t i = 0; timing_figures[i]; i++)
			if (str_equal(member->key.text, timing_figures[i]))
				problem_warning(
					&entry->loader->problems, member->key.at,
					"better: it applies only to the workload's own rows; "
					"%s itself is always better lower",
					timing_figures[i]);
		if (nearest && key_equal(text, nearest))
			pairs_set(&entry->spec->better, member->key.text, nearest);
		else if (text)
			problem_error(&entry->loader->problems, member->value.at,
				      "better: '%.80s' is not higher, lower or neutral", text);
	}
}
