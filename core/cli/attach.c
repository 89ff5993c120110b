#include "core/attach/attach.h"

#include <limits.h>

#include "core/cli/catalog_flags.h"
#include "core/cli/conclude.h"
#include "core/cli/lanes.h"
#include "core/cli/progress.h"
#include "core/compare/one_run.h"
#include "core/process/interrupt.h"
#include "lib/base/units.h"

struct order {
	struct attach_target target;
	int64_t duration_ns;
	struct lane_registry *registry;
	struct catalog *catalog;
};

static void order_free(struct order *order)
{
	catalog_free(order->catalog);
	lane_registry_free(order->registry);
	attach_target_free(&order->target);
}

static bool read_order(const struct cli_args *args, struct order *order, struct error *error)
{
	const char *duration = cli_value(args, "for");
	int64_t pid;
	if (args->operands.count != 1 || args->has_dashes)
		return error_set(error, "name one process: profrun attach PID");
	if (!units_parse_int(args->operands.items[0], &pid, NULL) || pid < 1 || pid > INT_MAX)
		return error_set(error, "'%s' is no process id; `pgrep NAME` finds one",
				 args->operands.items[0]);
	if (duration && !units_parse_duration(duration, &order->duration_ns, error))
		return error_set(error, "--for: %s", error->message);
	if (duration && order->duration_ns <= 0)
		return error_set(error, "--for: give a time, such as 10s, or leave the flag out");
	return attach_target_find(&order->target, (int)pid, error);
}

/* Those that explain CPU time or waiting, as far as they can attach here. */
static char *default_lanes(const struct order *order)
{
	AUTO_STRLIST struct strlist names = { 0 }, usable = { 0 };
	lanes_add_explaining(order->registry, PROFRUN_EXPLAINS_CPU | PROFRUN_EXPLAINS_WAITING,
			     &names);
	EACH(name, names) {
		const struct lane *lane = lane_registry_find(order->registry, *name, NULL);
		if (!lane || !lane->can_attach)
			continue;
		AUTO_FREE char *refusal =
			attach_refusal(&order->target, lane, &(struct pairs){ 0 });
		if (refusal)
			cli_log(LOG_LEVEL_WARNING, "leaving out the %s lane: %s", *name, refusal);
		else
			strlist_add(&usable, *name);
	}
	return usable.count ? strlist_join(&usable, ",") : xstrdup("none");
}

/* The lanes and their options are read as for a command, of which the process gives the name. */
static bool load_lanes(const struct cli_args *args, struct order *order)
{
	CLEANUP(cli_args_free) struct cli_args as_run = { 0 };
	EACH(flag, args->flags)
		*ARRAY_ADD(as_run.flags.items, as_run.flags.count) =
			(struct pair){ xstrdup(flag->name), xstrdup(flag->value) };
	AUTO_FREE char *lanes = cli_has(args, "lanes") ? NULL : default_lanes(order);
	if (lanes)
		pairs_set(&as_run.flags, "lanes", lanes);
	strlist_add(&as_run.after_dashes,
		    order->target.process.name[0] ? order->target.process.name : "process");
	order->catalog = catalog_flags_load(&as_run, order->registry, false, NULL);
	return order->catalog;
}

static bool check_lanes(const struct order *order)
{
	const struct workload_spec *spec = order->catalog->workloads->spec;
	bool can_start = spec->lane_count;
	if (!can_start)
		cli_log(LOG_LEVEL_ERROR, "there is no lane to attach with; name one with -l");
	for (const struct lane_use *use = spec->lanes; use < spec->lanes + spec->lane_count;
	     use++) {
		AUTO_FREE char *refusal = attach_refusal(&order->target, use->lane, &use->options);
		if (refusal)
			cli_log(LOG_LEVEL_ERROR, "%s: %s", use->lane->name, refusal);
		can_start &= !refusal;
	}
	return can_start;
}

static int attach_command(const struct cli_args *args)
{
	AUTO_ERROR struct error error = { 0 };
	CLEANUP(order_free) struct order order = { .registry = catalog_flags_registry(args) };
	if (!read_order(args, &order, &error))
		return cli_fail(EXIT_USAGE, "%s", error.message);
	if (!load_lanes(args, &order) || !check_lanes(&order))
		return EXIT_USAGE;

	interrupt_catch();
	const struct run_request request = { order.catalog, cli_value(args, "output"),
					     .events = progress_events(true) };
	AUTO_RUN_RESULT struct run_result result = { 0 };
	AUTO_RUN_OUTCOME struct run_outcome outcome = { 0 };
	enum store_outcome stored =
		attach_run(&request, &order.target, order.duration_ns, &result, &error);
	progress_end();
	if (stored != STORE_OK || !one_run_judge(result.directory, NULL, &outcome, &error))
		return cli_fail(stored == STORE_REFUSED ? EXIT_USAGE : EXIT_FAILED, "%s",
				error.message);
	int status = conclude_run(args, result.directory, &outcome);
	if (!status && outcome.unusable_captures == order.catalog->workloads->spec->lane_count)
		return cli_fail(EXIT_FAILED, "no lane gave usable figures");
	return status;
}

static const struct cli_flag flags[] = {
	{ "for", 0, "DURATION", "stop after this long (default: at Ctrl-C, or when it ends)" },
	{ "lanes", 'l', "A,B", "the lanes to use (default: those for CPU time and waiting)" },
	{ "set", 0, "LANE.OPTION=VALUE", "set a lane's option; may be repeated" },
	{ "output", 'o', "DIR", "the run's folder, new or empty (default: under profrun-out/)" },
	{ NULL },
};

CLI_COMMAND(.name = "attach", .rank = 5, .usage = "attach PID [--for DURATION] [OPTION...]",
	    .summary = "Profile a process that is already running.", .flags = flags,
	    .run = attach_command)
