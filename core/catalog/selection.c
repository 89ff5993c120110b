/* From the entries as written to the workloads that will run. */
#include <fnmatch.h>
#include <string.h>

#include "core/catalog/loader.h"
#include "core/record/record.h"

static struct node typed(const char *text)
{
	return (struct node){ .text = text, .at = COMMAND_LINE };
}

static void apply_overrides(struct loader *loader)
{
	const struct catalog_overrides *flags = loader->overrides;
	struct node runs = typed(flags->runs), warmup = typed(flags->warmup);
	struct node timeout = typed(flags->timeout), max_time = typed(flags->max_time);
	struct workload_spec set = { .runs = RUNS_UNSET };
	if (flags->runs && !key_equal(flags->runs, "auto"))
		value_count(loader, "--runs", &runs, 0, COUNT_LIMIT, &set.runs);
	if (flags->warmup)
		value_count(loader, "--warmup", &warmup, 0, COUNT_LIMIT, &set.warmup);
	if (flags->timeout)
		value_duration(loader, "--timeout", &timeout, &set.timeout_ns);
	if (flags->max_time)
		value_duration(loader, "--max-time", &max_time, &set.max_time_ns);

	for (size_t i = 0; i < loader->catalog->spec_count; i++) {
		struct workload_spec *spec = &loader->catalog->specs[i];
		if (flags->runs)
			spec->runs = set.runs;
		if (flags->warmup)
			spec->warmup = set.warmup;
		if (flags->timeout)
			spec->timeout_ns = set.timeout_ns;
		if (flags->max_time)
			spec->max_time_ns = set.max_time_ns;
		if (spec->runs == 0)
			spec->warmup = 0;
	}
}

/* The last parameter changes fastest. */
static void fill_combination(const struct workload_spec *spec, size_t number, struct pair *params)
{
	for (size_t i = spec->parameter_count; i-- > 0;) {
		const struct parameter *parameter = &spec->parameters[i];
		params[i].name = parameter->name;
		params[i].value = parameter->values.items[number % parameter->values.count];
		number /= parameter->values.count;
	}
}

static bool is_match(const char *glob, const char *text)
{
	return str_equal(text, glob) || fnmatch(glob, text, 0) == 0;
}

/* By its name, or by its label as the summary prints it: index[size=1000]. */
static bool combination_matches(const struct workload_spec *spec, size_t number, const char *glob)
{
	if (is_match(glob, spec->name))
		return true;
	struct pair params[NAME_LIMIT];
	fill_combination(spec, number, params);
	AUTO_FREE char *label =
		label_format(spec->name, &(struct pairs){ params, spec->parameter_count }, NULL);
	return is_match(glob, label);
}

static bool combination_is_wanted(const struct workload_spec *spec, size_t number,
				  const struct strlist *globs)
{
	for (size_t i = 0; i < globs->count; i++)
		if (combination_matches(spec, number, globs->items[i]))
			return true;
	return !globs->count;
}

typedef bool matcher(const struct workload_spec *spec, const char *wanted);

static bool has_name(const struct workload_spec *spec, const char *glob)
{
	for (size_t number = 0, count = parameters_combinations(spec); number < count; number++)
		if (combination_matches(spec, number, glob))
			return true;
	return false;
}

static bool has_tag(const struct workload_spec *spec, const char *tag)
{
	return strlist_contains(&spec->tags, tag);
}

static void note_no_match(struct loader *loader, matcher *matches, const char *wanted, bool fatal)
{
	const struct catalog *catalog = loader->catalog;
	AUTO_STRLIST struct strlist known = { 0 };
	for (size_t i = 0; i < catalog->spec_count; i++) {
		if (matches == has_name)
			strlist_add(&known, catalog->specs[i].name);
		else
			strlist_add_all(&known, strlist_words(&catalog->specs[i].tags));
	}
	const char *nearest = str_nearest(wanted, strlist_words(&known));
	AUTO_TEXT struct text message = { 0 };
	text_addf(&message, "%s: no workload matches '%s'",
		  matches == has_name ? "--workload" : "--tag", wanted);
	if (nearest)
		text_addf(&message, "; did you mean '%.80s'?", nearest);
	if (fatal)
		problem_error(&loader->problems, COMMAND_LINE, "%s", message.data);
	else
		problem_warning(&loader->problems, COMMAND_LINE, "%s", message.data);
}

/* Keeps selected only the entries that match one of `wanted`, if anything is wanted. */
static void narrow(struct loader *loader, const struct strlist *wanted, matcher *matches,
		   bool *selected)
{
	const struct catalog *catalog = loader->catalog;
	AUTO_FREE bool *found = xcalloc(wanted->count, sizeof *found);
	bool any = false;
	for (size_t i = 0; wanted->count && i < catalog->spec_count; i++) {
		bool matched = false;
		for (size_t w = 0; w < wanted->count; w++)
			if (matches(&catalog->specs[i], wanted->items[w]))
				any = matched = found[w] = true;
		selected[i] &= matched;
	}
	for (size_t w = 0; w < wanted->count; w++)
		if (!found[w])
			note_no_match(loader, matches, wanted->items[w], !any);
}

static void check_selected(struct loader *loader, const bool *selected)
{
	struct problems *problems = &loader->problems;
	size_t count = 0, busy = 0;
	for (size_t i = 0; i < loader->catalog->spec_count; i++) {
		const struct workload_spec *spec = &loader->catalog->specs[i];
		count += selected[i];
		busy += selected[i] && (spec->runs || spec->lane_count);
	}
	if (!count && !problems->error_count)
		problem_error(problems, COMMAND_LINE,
			      "--workload and --tag: no workload matches both");
	for (size_t i = 0; i < loader->catalog->spec_count; i++) {
		const struct workload_spec *spec = &loader->catalog->specs[i];
		struct place at = { spec->line, spec->column };
		if (!selected[i])
			continue;
		if (!busy && loader->overrides->runs)
			problem_error(
				problems, COMMAND_LINE,
				"--runs 0 runs only the lanes, and there is none; add -l LANE");
		else if (!spec->runs && !spec->lane_count)
			problem_warning(problems, at,
					"workload '%.80s' has 0 runs and no lane, so it measures "
					"nothing",
					spec->name);
		if (spec->timeout_ns && spec->stop_after_ns >= spec->timeout_ns)
			problem_warning(
				problems, at,
				"workload '%.80s' will time out before its stop_after; give "
				"it a longer timeout",
				spec->name);
	}
}

static void expand(struct catalog *catalog, const bool *selected, const struct strlist *globs)
{
	size_t sides = catalog->variant_count ? catalog->variant_count : 1;
	size_t groups = 0, pair_count = 0;
	for (size_t i = 0; i < catalog->spec_count; i++) {
		size_t count = selected[i] ? parameters_combinations(&catalog->specs[i]) : 0;
		groups += count;
		pair_count += count * catalog->specs[i].parameter_count;
	}
	catalog->workloads = xcalloc(groups * sides, sizeof *catalog->workloads);
	struct pair *params = catalog->param_storage = xcalloc(pair_count, sizeof *params);

	for (size_t i = 0, first_group = 0; i < catalog->spec_count; i++) {
		const struct workload_spec *spec = &catalog->specs[i];
		size_t count = parameters_combinations(spec);
		for (size_t number = 0; selected[i] && number < count; number++) {
			if (!combination_is_wanted(spec, number, globs))
				continue;
			fill_combination(spec, number, params);
			for (size_t side = 0; side < sides; side++)
				catalog->workloads[catalog->workload_count++] = (struct workload){
					.index = (first_group + number) * sides + side,
					.group = first_group + number,
					.spec = spec,
					.variant =
						catalog->variants ? &catalog->variants[side] : NULL,
					.params = { params, spec->parameter_count },
				};
			params += spec->parameter_count;
		}
		first_group += count;
	}
}

void selection_apply(struct loader *loader)
{
	struct catalog *catalog = loader->catalog;
	bool entries_are_whole = !loader->problems.error_count;
	apply_overrides(loader);
	if (!entries_are_whole) {
		lanes_apply_settings(loader, NULL);
		return;
	}
	gates_settle(loader);
	AUTO_FREE bool *selected = xcalloc(catalog->spec_count, sizeof *selected);
	memset(selected, true, catalog->spec_count * sizeof *selected);
	narrow(loader, &loader->overrides->globs, has_name, selected);
	narrow(loader, &loader->overrides->tags, has_tag, selected);
	if (!loader->problems.error_count)
		check_selected(loader, selected);
	lanes_apply_settings(loader, loader->problems.error_count ? NULL : selected);
	if (!loader->problems.error_count)
		expand(catalog, selected, &loader->overrides->globs);
}
