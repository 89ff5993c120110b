/* What a workload becomes when it is run. */
#include "core/catalog/template.h"
#include "lib/base/file.h"
#include "lib/base/shell.h"
#include "lib/base/units.h"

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

static int port_number(const char *text)
{
	int64_t number;
	return text && units_parse_int(text, &number, NULL) && number > 0 && number <= UINT16_MAX
		       ? (int)number
		       : 0;
}

void workload_launch(const struct workload *workload, const char *scratch, struct launch *launch)
{
	workload_launch_on_port(workload, scratch, 0, launch);
}

void workload_launch_on_port(const struct workload *workload, const char *scratch, int port,
			     struct launch *launch)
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
	bool needs_port = spec->load && !pairs_get(&values, "port") &&
			  (template_spec_mentions(spec, "port") ||
			   template_pairs_mention(&variant->env, "port"));
	if (needs_port && port) {
		AUTO_FREE char *number = xasprintf("%d", port);
		pairs_set(&values, "port", number);
	}

	*launch = (struct launch){
		.cwd = expand_path(spec->cwd ? spec->cwd : ".", &values, directory),
		.stdin_path = expand_path(spec->stdin_path ? spec->stdin_path : "/dev/null",
					  &values, directory),
		.setup = template_expand_script(spec->setup, &values),
		.prepare = template_expand_script(spec->prepare, &values),
		.reset = template_expand_script(spec->reset, &values),
		.cleanup = template_expand_script(spec->cleanup, &values),
		.load = template_expand_script(spec->load, &values),
		.ready = template_expand_script(spec->ready, &values),
		.needs_port = needs_port,
		.port = port_number(pairs_get(&values, "port")),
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
	char *texts[] = { launch->command, launch->cwd,	    launch->stdin_path,
			  launch->setup,   launch->prepare, launch->reset,
			  launch->cleanup, launch->load,    launch->ready };
	for (size_t i = 0; i < COUNT_OF(texts); i++)
		free(texts[i]);
	strlist_free(&launch->argv);
	pairs_free(&launch->env);
	*launch = (struct launch){ 0 };
}
