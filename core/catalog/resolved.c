/* A workload as resolved: the JSON that `check --json` prints and run.json lists. */
#include <string.h>

#include "core/catalog/catalog.h"
#include "lib/base/json.h"
#include "lib/base/text.h"

static void set_text(json_object *object, const char *key, const char *text)
{
	if (text)
		json_set_string(object, key, text);
}

static void set_duration(json_object *object, const char *key, int64_t ns)
{
	if (ns)
		json_set_int(object, key, ns);
}

static void set_pairs(json_object *object, const char *key, const struct pairs *pairs)
{
	if (pairs->count)
		json_set(object, key, json_pairs(pairs));
}

static void set_rules(json_object *object, const char *key, const struct metric_rules *rules)
{
	EACH(rule, *rules) {
		json_object *map = json_ensure_object(object, key);
		/* A floor comes before the same metric's ceiling. */
		if (rule->at_least || json_get(map, rule->metric))
			json_set_number(json_ensure_object(map, rule->metric),
					rule->at_least ? "at_least" : "at_most", rule->value);
		else
			json_set_number(map, rule->metric, rule->value);
	}
}

/* A path under the catalog's folder is given from there, so that the checkout may move. */
static json_object *options_to_json(const struct lane_use *use, const char *directory)
{
	json_object *options = json_object_new_object();
	for (size_t i = 0; i < use->lane->option_count; i++) {
		const struct lane_option *option = &use->lane->options[i];
		const char *value = pairs_get(&use->options, option->name);
		size_t length = strlen(directory);
		if (value && option->type == PROFRUN_PATH && str_starts(value, directory) &&
		    strchr("/", value[length]))
			value = value[length] ? value + length + 1 : ".";
		set_text(options, option->name, value);
	}
	return options;
}

static void add_command(json_object *object, const struct workload *workload)
{
	const struct workload_spec *spec = workload->spec;
	const struct variant *variant = workload->variant;
	const struct strlist *command =
		variant && variant->command.count ? &variant->command : &spec->command;
	AUTO_PAIRS struct pairs env = { 0 };
	pairs_set_all(&env, &spec->env);
	if (variant) {
		set_pairs(object, "vars", &variant->vars);
		pairs_set_all(&env, &variant->env);
	}
	if (command->count)
		json_set(object, "command", json_strings(strlist_words(command)));
	set_text(object, "shell", spec->shell);
	set_text(object, "cwd", spec->cwd);
	set_pairs(object, "env", &env);
	set_text(object, "stdin", spec->stdin_path);
	json_set_int(object, "expect_exit", spec->expect_exit);
	set_text(object, "setup", spec->setup);
	set_text(object, "prepare", spec->prepare);
	set_text(object, "reset", spec->reset);
	set_text(object, "cleanup", spec->cleanup);
	set_text(object, "load", spec->load);
	set_text(object, "ready", spec->ready);
	set_pairs(object, "figures", &spec->figures);
}

static void add_measuring(json_object *object, const struct workload_spec *spec)
{
	if (spec->runs != RUNS_UNSET)
		json_set_int(object, "runs", spec->runs);
	json_set_int(object, "warmup", spec->warmup);
	set_duration(object, "timeout_ns", spec->timeout_ns);
	if (spec->hook_timeout_ns == HOOK_TIMEOUT_NONE)
		json_set(object, "hook_timeout_ns", NULL);
	else
		set_duration(object, "hook_timeout_ns", spec->hook_timeout_ns);
	set_duration(object, "max_time_ns", spec->max_time_ns);
	set_duration(object, "bench_min_time_ns", spec->bench_min_time_ns);
	set_duration(object, "stop_after_ns", spec->stop_after_ns);
	set_duration(object, "ready_timeout_ns", spec->ready_timeout_ns);
	if (spec->stop_after_ns || spec->load)
		json_set_int(object, "stop_signal", spec->stop_signal);
	for (size_t i = 0; i < spec->cpu_count; i++)
		json_push(json_ensure_array(object, "cpus"), json_number(spec->cpus[i]));
	json_set_bool(object, "aslr", spec->aslr);
	json_object *lanes = json_ensure_object(object, "lanes");
	for (size_t i = 0; i < spec->lane_count; i++)
		json_set(lanes, spec->lanes[i].lane->name,
			 options_to_json(&spec->lanes[i], spec->directory));
	json_set_int(object, "perturbation", spec->perturbation);
	json_set_int(object, "lane_runs", spec->lane_runs);
	if (spec->layouts)
		json_set_int(object, "layouts", spec->layouts);
}

static json_object *workload_to_json(const struct workload *workload)
{
	const struct workload_spec *spec = workload->spec;
	json_object *object = json_object_new_object();
	json_set_int(object, "index", (int64_t)workload->index);
	json_set_string(object, "name", spec->name);
	json_set_string(object, "variant", workload->variant ? workload->variant->name : NULL);
	json_set(object, "params", json_pairs(&workload->params));
	if (spec->tags.count)
		json_set(object, "tags", json_strings(strlist_words(&spec->tags)));
	add_command(object, workload);
	add_measuring(object, spec);
	set_rules(object, "budgets", &spec->budgets);
	if (spec->has_gate)
		json_set(object, "gate", json_strings(strlist_words(&spec->gate)));
	json_set_number(object, "threshold", spec->threshold);
	set_rules(object, "thresholds", &spec->thresholds);
	set_pairs(object, "better", &spec->better);
	if (spec->from_working_tree.count)
		json_set(object, "from_working_tree",
			 json_strings(strlist_words(&spec->from_working_tree)));
	return object;
}

void workload_plan(const struct workload *workload, struct planned_workload *planned)
{
	AUTO_JSON json_object *json = workload_to_json(workload);
	planned_workload_from_json(planned, json);
}
