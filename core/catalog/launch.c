/* What a workload becomes when it is run, and when it is recorded. */
#include <string.h>

#include "core/catalog/template.h"
#include "lib/base/file.h"
#include "lib/base/shell.h"

static void expand_env(const struct pairs *env, const struct pairs *values, struct pairs *expanded)
{
	for (size_t i = 0; i < env->count; i++) {
		AUTO_FREE char *value = template_expand(env->items[i].value, values);
		pairs_set(expanded, env->items[i].name, value);
	}
}

static char *expand_path(const char *path, const struct pairs *values, const char *directory)
{
	AUTO_FREE char *expanded = template_expand(path, values);
	return path_join(directory, expanded);
}

static void expand_command(const struct workload *workload, const struct pairs *values,
			   struct launch *launch)
{
	const struct workload_spec *spec = workload->spec;
	if (workload->variant && workload->variant->command.count) {
		strlist_add_all(&launch->argv, strlist_words(&workload->variant->command));
	} else if (spec->shell) {
		launch->command = template_expand_script(spec->shell, values);
		strlist_add_all(&launch->argv,
				(const char *const[]){ "/bin/sh", "-c", launch->command, NULL });
		return;
	} else {
		for (size_t i = 0; i < spec->command.count; i++)
			strlist_add_owned(&launch->argv,
					  template_expand(spec->command.items[i], values));
	}
	launch->command = shell_join(strlist_words(&launch->argv));
}

void workload_launch(const struct workload *workload, const char *scratch, struct launch *launch)
{
	static const struct variant no_variant;
	const struct workload_spec *spec = workload->spec;
	const struct variant *variant = workload->variant ? workload->variant : &no_variant;
	const char *directory = variant->directory ? variant->directory : spec->directory;
	AUTO_PAIRS struct pairs values = { 0 };
	pairs_set_all(&values, &workload->params);
	pairs_set_all(&values, &variant->vars);
	if (scratch && !spec->verbatim)
		pairs_set(&values, "scratch", scratch);

	*launch = (struct launch){
		.cwd = expand_path(spec->cwd ? spec->cwd : ".", &values, directory),
		.stdin_path = expand_path(spec->stdin_path ? spec->stdin_path : "/dev/null",
					  &values, directory),
		.setup = template_expand_script(spec->setup, &values),
		.prepare = template_expand_script(spec->prepare, &values),
		.reset = template_expand_script(spec->reset, &values),
		.cleanup = template_expand_script(spec->cleanup, &values),
		.uses_scratch =
			!spec->verbatim && (template_spec_mentions(spec, "scratch") ||
					    template_pairs_mention(&variant->env, "scratch")),
	};
	expand_command(workload, &values, launch);
	expand_env(&spec->env, &values, &launch->env);
	expand_env(&variant->env, &values, &launch->env);
}

void launch_free(struct launch *launch)
{
	char *texts[] = { launch->command, launch->cwd,	  launch->stdin_path, launch->setup,
			  launch->prepare, launch->reset, launch->cleanup };
	for (size_t i = 0; i < COUNT_OF(texts); i++)
		free(texts[i]);
	strlist_free(&launch->argv);
	pairs_free(&launch->env);
	*launch = (struct launch){ 0 };
}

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
	for (size_t i = 0; i < rules->count; i++)
		json_set_number(json_ensure_object(object, key), rules->items[i].metric,
				rules->items[i].value);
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
	if (spec->stop_after_ns)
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
}

json_object *workload_to_json(const struct workload *workload)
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
	return object;
}
