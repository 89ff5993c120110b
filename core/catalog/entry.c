/* A workload's keys. Each reader is called for the value in `defaults` and then for the workload's
 * own, so one that adds to the spec merges, and one that overwrites replaces. */
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <string.h>
#include <strings.h>

#include "core/catalog/figures.h"
#include "core/catalog/loader.h"
#include "core/catalog/template.h"
#include "core/catalog/words.h"
#include "lib/base/units.h"

#define FIELD(name) offsetof(struct workload_spec, name)

static void read_text(struct entry *entry, const struct node *value)
{
	char **field = entry->field;
	const char *text = value_text(entry->loader, entry->key, value);
	free(*field);
	*field = text && *text ? xstrdup(text) : NULL;
}

static void read_hook(struct entry *entry, const struct node *value)
{
	if (value->kind == NODE_LIST)
		problem_error(
			&entry->loader->problems, value->at,
			"%s: %s is one shell text, not a list; join commands with &&", entry->key,
			str_equal(entry->key, "load") || str_equal(entry->key, "ready") ? "this"
											: "a hook");
	else
		read_text(entry, value);
}

/* The workload would open these for itself, and find nothing there. */
static void read_stdin(struct entry *entry, const struct node *value)
{
	read_text(entry, value);
	const char *path = entry->spec->stdin_path ? entry->spec->stdin_path : "";
	if (str_equal(path, "/dev/stdin") || str_starts(path, "/dev/fd/") ||
	    str_starts(path, "/proc/self/"))
		problem_error(&entry->loader->problems, value->at,
			      "stdin: %s cannot be given to every execution; save the input to a "
			      "file, and name that",
			      path);
}

static void read_count(struct entry *entry, const struct node *value)
{
	value_count(entry->loader, entry->key, value, 0, COUNT_LIMIT, entry->field);
}

static void read_duration(struct entry *entry, const struct node *value)
{
	value_duration(entry->loader, entry->key, value, entry->field);
}

static void read_hook_timeout(struct entry *entry, const struct node *value)
{
	int64_t *ns = &entry->spec->hook_timeout_ns;
	if (value_duration(entry->loader, entry->key, value, ns) && *ns == 0)
		*ns = HOOK_TIMEOUT_NONE;
}

static void read_runs(struct entry *entry, const struct node *value)
{
	if (value->kind == NODE_TEXT && key_equal(value->text, "auto"))
		entry->spec->runs = RUNS_UNSET;
	else
		read_count(entry, value);
}

static void read_lane_runs(struct entry *entry, const struct node *value)
{
	value_count(entry->loader, entry->key, value, 1, COUNT_LIMIT, &entry->spec->lane_runs);
}

static void read_layouts(struct entry *entry, const struct node *value)
{
	int64_t *layouts = &entry->spec->layouts;
	if (value->kind == NODE_TEXT && key_equal(value->text, "auto"))
		*layouts = 0;
	else if (value_count(entry->loader, entry->key, value, 1, LAYOUT_LIMIT, layouts) &&
		 *layouts > 1 && *layouts < FEWEST_LAYOUTS)
		problem_error(
			&entry->loader->problems, value->at,
			"layouts: so few cannot settle a verdict; write auto, %d or more, or 1 "
			"to compare the builds as they are",
			FEWEST_LAYOUTS);
}

static void read_expect_exit(struct entry *entry, const struct node *value)
{
	int64_t status;
	if (value_count(entry->loader, entry->key, value, 0, 255, &status))
		entry->spec->expect_exit = (int)status;
}

static void take_tag(struct entry *entry, const char *tag, struct place at)
{
	if (!strlist_contains(&entry->spec->tags, tag))
		strlist_add(&entry->spec->tags, tag);
}

static void read_tags(struct entry *entry, const struct node *value)
{
	value_each_name(entry, value, take_tag);
}

static void read_working_files(struct entry *entry, const struct node *value)
{
	struct strlist *paths = &entry->spec->from_working_tree;
	size_t count;
	const struct node *items = value_items(value, &count);
	strlist_free(paths);
	if (count > ENTRY_LIMIT)
		problem_error(&entry->loader->problems, value->at,
			      "%s: more than the limit of %d paths", entry->key, ENTRY_LIMIT);
	for (size_t i = 0; i < count && count <= ENTRY_LIMIT && !value_is_none(value); i++) {
		const char *path = value_text(entry->loader, entry->key, &items[i]);
		if (path && (!*path || *path == '/'))
			problem_error(&entry->loader->problems, items[i].at,
				      "%s: give a path that starts at the catalog's folder",
				      entry->key);
		else if (path)
			strlist_add(paths, path);
	}
}

static void read_env(struct entry *entry, const struct node *value)
{
	value_env(entry->loader, value, &entry->spec->env);
}

static void split_command(struct entry *entry, const struct node *value)
{
	struct problems *problems = &entry->loader->problems;
	AUTO_ERROR struct error error = { 0 };
	char unexpanded = 0;
	if (!words_split(value->text, "use `shell` in place of `command`", &entry->spec->command,
			 &unexpanded, &error))
		problem_error(problems, value->at, "command: %s", error.message);
	else if (unexpanded)
		problem_warning(problems, value->at,
				"command: no shell runs this, so '%c' is passed as it is; use "
				"`shell` to expand it, or put it in quotes",
				unexpanded);
}

static void read_command(struct entry *entry, const struct node *value)
{
	struct workload_spec *spec = entry->spec;
	struct problems *problems = &entry->loader->problems;
	size_t errors = problems->errors_raised, count;
	const struct node *items = value_items(value, &count);
	free(STEAL(spec->shell));
	strlist_free(&spec->command);
	if (value->kind == NODE_TEXT)
		split_command(entry, value);
	for (size_t i = 0; value->kind != NODE_TEXT && i < count; i++) {
		const char *word = value_text(entry->loader, entry->key, &items[i]);
		if (word)
			strlist_add(&spec->command, word);
	}
	if (errors == problems->errors_raised && (!spec->command.count || !*spec->command.items[0]))
		problem_error(problems, value->at, "command: it names no program");
}

static void read_shell(struct entry *entry, const struct node *value)
{
	strlist_free(&entry->spec->command);
	read_text(entry, value);
	if (value->kind == NODE_TEXT && !value->text[strspn(value->text, " \t\n")])
		problem_error(&entry->loader->problems, value->at,
			      "shell: there is nothing to run");
}

static void read_aslr(struct entry *entry, const struct node *value)
{
	AUTO_ERROR struct error error = { 0 };
	const char *text = value_text(entry->loader, entry->key, value);
	if (text && !units_parse_bool(text, &entry->spec->aslr, &error))
		problem_error(&entry->loader->problems, value->at, "aslr: %s", error.message);
}

static void take_cpus(struct entry *entry, const char *range, struct place at)
{
	struct workload_spec *spec = entry->spec;
	const char *dash = strchr(range, '-');
	AUTO_FREE char *start = xstrndup(range, strcspn(range, "-"));
	int64_t first, last;
	if (!units_parse_int(start, &first, NULL) ||
	    !units_parse_int(dash ? dash + 1 : start, &last, NULL) || first < 0 || first > last ||
	    last >= CPU_SETSIZE) {
		problem_error(
			&entry->loader->problems, at,
			"cpus: '%.80s' is not a CPU's number below %d, or a range such as 0-3",
			range, CPU_SETSIZE);
		return;
	}
	bool listed[CPU_SETSIZE] = { false };
	for (size_t i = 0; i < spec->cpu_count; i++)
		listed[spec->cpus[i]] = true;
	for (int64_t cpu = first; cpu <= last; cpu++)
		if (!listed[cpu])
			*ARRAY_ADD(spec->cpus, spec->cpu_count) = (int)cpu;
}

static void read_cpus(struct entry *entry, const struct node *value)
{
	free(STEAL(entry->spec->cpus));
	entry->spec->cpu_count = 0;
	if (!value_is_none(value))
		value_each_name(entry, value, take_cpus);
}

static void read_stop_signal(struct entry *entry, const struct node *value)
{
	static const char *const names[] = { "TERM", "INT",  "HUP",  "QUIT",  "KILL", "USR1",
					     "USR2", "ALRM", "ABRT", "WINCH", "PIPE", NULL };
	static const int numbers[] = { SIGTERM, SIGINT,	 SIGHUP,  SIGQUIT,  SIGKILL, SIGUSR1,
				       SIGUSR2, SIGALRM, SIGABRT, SIGWINCH, SIGPIPE };
	const char *text = value_text(entry->loader, entry->key, value);
	if (!text)
		return;
	const char *name = strncasecmp(text, "SIG", 3) == 0 ? text + 3 : text;
	int64_t number = 0;
	units_parse_int(text, &number, NULL);
	for (size_t i = 0; names[i]; i++)
		if (key_equal(name, names[i]))
			number = numbers[i];
	const char *nearest = str_nearest(name, names);
	if (number > 0 && number < NSIG)
		entry->spec->stop_signal = (int)number;
	else
		problem_error(&entry->loader->problems, value->at,
			      "stop_signal: '%.80s' is not a signal's number, or a name such as %s",
			      text, nearest ? nearest : "TERM or INT");
}

/* In the order of reading: the rules come after the lanes and figures that they name. */
enum { KEY_NAME, KEY_COMMAND, KEY_SHELL, KEY_STOP_AFTER, KEY_STOP_SIGNAL, KEY_LOAD, KEY_READY };
static const struct key {
	const char *name;
	void (*read)(struct entry *entry, const struct node *value);
	size_t field; /* for the readers that serve several keys */
} keys[] = {
	[KEY_NAME] = { "name", read_text, FIELD(name) },
	[KEY_COMMAND] = { "command", read_command, 0 },
	[KEY_SHELL] = { "shell", read_shell, FIELD(shell) },
	[KEY_STOP_AFTER] = { "stop_after", read_duration, FIELD(stop_after_ns) },
	[KEY_STOP_SIGNAL] = { "stop_signal", read_stop_signal, 0 },
	[KEY_LOAD] = { "load", read_hook, FIELD(load) },
	[KEY_READY] = { "ready", read_hook, FIELD(ready) },
	{ "ready_timeout", read_duration, FIELD(ready_timeout_ns) },
	{ "tags", read_tags, 0 },
	{ "params", parameters_read, 0 },
	{ "cwd", read_text, FIELD(cwd) },
	{ "env", read_env, 0 },
	{ "stdin", read_stdin, FIELD(stdin_path) },
	{ "expect_exit", read_expect_exit, 0 },
	{ "runs", read_runs, FIELD(runs) },
	{ "warmup", read_count, FIELD(warmup) },
	{ "timeout", read_duration, FIELD(timeout_ns) },
	{ "hook_timeout", read_hook_timeout, 0 },
	{ "max_time", read_duration, FIELD(max_time_ns) },
	{ "bench_min_time", read_duration, FIELD(bench_min_time_ns) },
	{ "setup", read_hook, FIELD(setup) },
	{ "prepare", read_hook, FIELD(prepare) },
	{ "reset", read_hook, FIELD(reset) },
	{ "cleanup", read_hook, FIELD(cleanup) },
	{ "cpus", read_cpus, 0 },
	{ "aslr", read_aslr, 0 },
	{ "lanes", lanes_read, 0 },
	{ "perturbation", read_count, FIELD(perturbation) },
	{ "lane_runs", read_lane_runs, 0 },
	{ "layouts", read_layouts, 0 },
	{ "figures", figures_read, 0 },
	{ "better", rules_read_better, 0 },
	{ "budgets", rules_read_budgets, 0 },
	{ "gate", rules_read_gate, 0 },
	{ "threshold", rules_read_threshold, 0 },
	{ "from_working_tree", read_working_files, 0 },
};

const char *const *entry_keys(void)
{
	static const char *names[COUNT_OF(keys) + 1];
	for (size_t i = 0; !names[COUNT_OF(keys) - 1]; i++)
		names[i] = keys[i].name;
	return names;
}

/* A map's values by key. One that was left empty counts as not given. */
struct given {
	const struct node *values[COUNT_OF(keys)];
};

static struct given sort_keys(struct loader *loader, const struct node *map)
{
	const struct member *found[COUNT_OF(keys)] = { NULL };
	struct given given = { { NULL } };
	if (map)
		value_fields(loader, map, MAP_WORKLOAD, entry_keys(), found, NULL);
	for (size_t i = 0; i < COUNT_OF(keys); i++)
		if (found[i] && (i == KEY_NAME || !node_is_empty(&found[i]->value)))
			given.values[i] = &found[i]->value;
	if (!given.values[KEY_COMMAND] || !given.values[KEY_SHELL])
		return given;
	/* As with `defaults`, a map's own way to run replaces one that it merged in. */
	if (found[KEY_COMMAND]->key.merged != found[KEY_SHELL]->key.merged)
		given.values[found[KEY_SHELL]->key.merged ? KEY_SHELL : KEY_COMMAND] = NULL;
	else
		problem_error(&loader->problems, found[KEY_SHELL]->key.at,
			      "give `command` or `shell`, not both; `shell` holds the text for "
			      "/bin/sh to run");
	return given;
}

static void check_server(struct entry *entry, const struct given *own, struct place at)
{
	struct problems *problems = &entry->loader->problems;
	const struct workload_spec *spec = entry->spec;
	const struct node *load = own->values[KEY_LOAD], *ready = own->values[KEY_READY];
	if (ready && spec->ready && !spec->load)
		problem_error(
			problems, ready->at,
			"`ready` needs a `load`: the shell text to time once the server is ready");
	if (spec->load && spec->stop_after_ns)
		problem_error(problems, load ? load->at : at,
			      "give `load` or `stop_after`, not both; a server is stopped when its "
			      "load ends");
	if (spec->load && !spec->ready && !template_spec_mentions(spec, "port"))
		problem_warning(problems, load ? load->at : at,
				"with no `ready` and no {port}, the load starts without waiting "
				"for the server");
}

static void check_whole(struct entry *entry, const struct given *inherited, const struct given *own,
			struct place at)
{
	struct problems *problems = &entry->loader->problems;
	const struct workload_spec *spec = entry->spec;
	const struct node *name = own->values[KEY_NAME], *signal = own->values[KEY_STOP_SIGNAL];
	if (!spec->name && (!name || name->kind == NODE_TEXT))
		problem_error(problems, at, "this workload needs a `name`");
	if (!own->values[KEY_COMMAND] && !own->values[KEY_SHELL] &&
	    !inherited->values[KEY_COMMAND] && !inherited->values[KEY_SHELL])
		problem_error(problems, at, "this workload needs a `command` or a `shell`");
	if (signal && !own->values[KEY_STOP_AFTER] && !inherited->values[KEY_STOP_AFTER] &&
	    !spec->load)
		problem_warning(problems, signal->at,
				"stop_signal does nothing without stop_after or load");
	check_server(entry, own, at);
}

void entry_read(struct loader *loader, const struct node *defaults, const struct node *own,
		struct workload_spec *spec)
{
	struct entry entry = { .loader = loader, .spec = spec };
	struct given layers[] = { sort_keys(loader, defaults), sort_keys(loader, own) };
	if (layers[0].values[KEY_NAME])
		problem_error(&loader->problems, layers[0].values[KEY_NAME]->at,
			      "`name` cannot be a default, since no two workloads may share one");
	if (layers[1].values[KEY_COMMAND])
		layers[0].values[KEY_SHELL] = NULL; /* it would be read later, and win */
	size_t errors = loader->problems.errors_raised;
	for (size_t i = 0; i < COUNT_OF(keys); i++) {
		for (size_t layer = 0; layer < COUNT_OF(layers); layer++) {
			entry.key = keys[i].name;
			entry.field = (char *)spec + keys[i].field;
			entry.inherited = layer == 0;
			if (layers[layer].values[i])
				keys[i].read(&entry, layers[layer].values[i]);
		}
	}
	if (own) {
		spec->line = own->at.line;
		spec->column = own->at.column;
		check_whole(&entry, &layers[0], &layers[1], own->at);
		if (errors == loader->problems.errors_raised)
			parameters_check(&entry);
	}
	lanes_settle(&entry);
}

void spec_init(struct workload_spec *spec, const char *directory)
{
	*spec = (struct workload_spec){ .runs = RUNS_UNSET,
					.warmup = 1,
					.lane_runs = 1,
					.stop_signal = SIGTERM,
					.aslr = true,
					.threshold = 0.02,
					.directory = directory };
}

void spec_free(struct workload_spec *spec)
{
	char *texts[] = {
		spec->name,    spec->shell, spec->cwd,	   spec->stdin_path, spec->setup,
		spec->prepare, spec->reset, spec->cleanup, spec->load,	     spec->ready
	};
	for (size_t i = 0; i < COUNT_OF(texts); i++)
		free(texts[i]);
	for (size_t i = 0; i < spec->parameter_count; i++) {
		free(spec->parameters[i].name);
		strlist_free(&spec->parameters[i].values);
	}
	free(spec->parameters);
	free(spec->cpus);
	strlist_free(&spec->tags);
	strlist_free(&spec->command);
	strlist_free(&spec->gate);
	strlist_free(&spec->from_working_tree);
	pairs_free(&spec->env);
	pairs_free(&spec->figures);
	pairs_free(&spec->better);
	rules_free(&spec->budgets);
	rules_free(&spec->thresholds);
	lane_uses_free(spec->lanes, spec->lane_count);
}
