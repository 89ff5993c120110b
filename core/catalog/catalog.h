/* The catalog, checked and expanded: one workload for each combination of parameters and variant.
 *
 * YAML becomes a tree that knows where each value stood (document.h), which the loader reads into
 * one spec for each entry (loader.h). A workload is only a spec, a variant and a choice of
 * parameters, so 100,000 of them stay small; its {names} are replaced when it is launched.
 *
 * Loading runs no workload and writes nothing. It reports all the problems that it finds, and gives
 * a catalog only if none is an error, so no later code checks a value again. A workload's index
 * does not depend on what is selected, which is what lets shards merge and runs resume. */
#ifndef CORE_CATALOG_CATALOG_H
#define CORE_CATALOG_CATALOG_H

#include "core/lane/registry.h"
#include "core/record/planned.h"

enum { RUNS_UNSET = -1, DEFAULT_RUNS = 10, FEWEST_LAYOUTS = 10, LAYOUT_LIMIT = 1000 };

struct lane_use {
	const struct lane *lane; /* borrowed from the registry */
	struct pairs options; /* as lane_set_option stored them */
};

struct metric_rule {
	char *metric; /* "wall_ns", "LANE.METRIC", or a key of the workload's own rows */
	double value;
	bool at_least; /* a budget that is a floor */
};

struct metric_rules {
	struct metric_rule *items;
	size_t count;
};

struct parameter {
	char *name;
	struct strlist values;
};

/* 0 would mean the workload's `timeout`, so no limit is a century. */
#define HOOK_TIMEOUT_NONE (INT64_C(1000000000) * 86400 * 36525)

/* All that the combinations of one catalog entry share. Text still holds its {names}. */
struct workload_spec {
	char *name;
	struct strlist tags;
	struct strlist command; /* empty when `shell` is set */
	char *shell, *cwd, *stdin_path; /* NULL when not given */
	char *setup, *prepare, *reset, *cleanup;
	char *load, *ready; /* with a load, the command is a server */
	int64_t ready_timeout_ns; /* 0 when not given */
	struct pairs figures; /* key to pattern */
	struct pairs env;
	int expect_exit;
	int64_t runs; /* or RUNS_UNSET */
	int64_t warmup, perturbation, lane_runs;
	int64_t layouts; /* 0 for `auto` */
	int64_t timeout_ns, max_time_ns, bench_min_time_ns, stop_after_ns; /* 0 when not given */
	int64_t hook_timeout_ns; /* 0 when not given, and then hooks have `timeout` */
	int stop_signal;
	int *cpus;
	size_t cpu_count;
	bool aslr;
	struct lane_use *lanes;
	size_t lane_count;
	struct metric_rules budgets; /* in bytes, ns or the metric's own unit */
	bool has_gate;
	struct strlist gate;
	double threshold; /* a fraction, for metrics that `thresholds` does not name */
	struct metric_rules thresholds;
	struct pairs better; /* key to "higher", "lower" or "neutral" */
	struct strlist from_working_tree;
	struct parameter *parameters;
	size_t parameter_count;
	const char *directory; /* the catalog's */
	bool verbatim; /* from the command line, where braces are only braces */
	unsigned line, column; /* of the entry; 0 without a file */
};

struct variant {
	char *name;
	struct pairs vars, env;
	struct strlist command; /* if not empty, replaces the workload's, with no {names} in it */
	char *directory; /* if set, replaces the catalog's folder as the start of relative paths */
	/* If set, a folder that outlives the run, and holds {scratch}. The caller owns it. */
	const char *kept;
};

struct workload {
	size_t index; /* in the whole catalog, from 0, whatever is selected */
	size_t group; /* the same for a workload's variants, which are adjacent, baseline first */
	const struct workload_spec *spec;
	const struct variant *variant; /* NULL without variants */
	struct pairs params; /* borrowed */
};

struct catalog {
	char *path; /* as the user gave it; NULL for commands from the command line */
	char *directory; /* absolute */
	struct workload *workloads; /* those selected */
	size_t workload_count;
	struct workload_spec *specs;
	size_t spec_count;
	struct variant *variants;
	size_t variant_count;
	struct pair *param_storage; /* behind the workloads' params */
};

/* What the command line says, as typed. NULL or empty where it says nothing. */
struct catalog_overrides {
	const char *runs, *warmup, *timeout, *max_time, *lanes, *gate;
	struct strlist settings; /* LANE.OPTION=VALUE */
	struct strlist globs, tags;
	/* If set, these replace the catalog's `variants` (two trees of one project, for example):
	 * name to directory. */
	struct pairs trees;
};

/* Whole messages, each starting with file:line:column or with the flag at fault. */
struct diagnostics {
	struct strlist errors, warnings;
};

void diagnostics_free(struct diagnostics *diagnostics);

/* Where relative paths start: the catalog's folder, or the current one if it has none. */
char *catalog_directory(const char *path) NEVER_NULL;
/* Adds the catalog's lane_path to the registry. NULL if there was any error. */
struct catalog *catalog_load(const char *path, const struct catalog_overrides *overrides,
			     struct lane_registry *registry, struct diagnostics *diagnostics);
/* The same for bytes already read. `path` names them, and gives the catalog's folder. */
struct catalog *catalog_parse(const char *path, const char *bytes, size_t length,
			      const struct catalog_overrides *overrides,
			      struct lane_registry *registry, struct diagnostics *diagnostics);
/* One workload that runs `argv` as it is, in the current folder. */
struct catalog *catalog_from_argv(const char *const *argv,
				  const struct catalog_overrides *overrides,
				  struct lane_registry *registry, struct diagnostics *diagnostics);
/* One workload with a variant for each command string, split into words like `command`. */
struct catalog *catalog_from_commands(const char *const *commands,
				      const struct catalog_overrides *overrides,
				      struct lane_registry *registry,
				      struct diagnostics *diagnostics);
void catalog_free(struct catalog *catalog); /* accepts NULL */

/* A workload with every {name} replaced. */
struct launch {
	struct strlist argv; /* /bin/sh -c TEXT for `shell` */
	char *command; /* the shell text, or argv quoted for pasting */
	char *cwd, *stdin_path; /* absolute; stdin_path is /dev/null by default */
	char *setup, *prepare, *reset, *cleanup, *load, *ready; /* shell text, or NULL */
	struct pairs env; /* only what the catalog sets */
	bool uses_scratch;
	bool needs_port; /* it is a server that uses {port}, and no parameter or var has that name
			  */
	int port; /* what {port} stands for, or 0 */
};

/* The first leaves {port} as it is, unless it is a parameter or a var. */
void workload_launch(const struct workload *workload, const char *scratch, struct launch *launch);
void workload_launch_on_port(const struct workload *workload, const char *scratch, int port,
			     struct launch *launch);
void launch_free(struct launch *launch);

/* The workload as resolved, under the catalog's own key names, with `index`, `name`, `variant` and
 * `params`; durations as KEY_ns. It holds nothing that depends on the host, the run's folder or the
 * place of the checkout, so two of them are equal exactly when they ask for the same. */
void workload_plan(const struct workload *workload, struct planned_workload *planned);

#endif
