#include "core/cli/run.h"

#include "core/cli/catalog_flags.h"
#include "core/cli/conclude.h"
#include "core/cli/preflight.h"
#include "core/cli/progress.h"
#include "core/run/dry_run.h"
#include "core/run/interrupt.h"
#include "core/run/run_info.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/units.h"

/* Seeds are stored as JSON numbers, which many readers hold as doubles. */
#define LARGEST_SEED ((INT64_C(1) << 53) - 1)

const struct cli_flag run_flags[] = {
	{ "output", 'o', "DIR", "the run's folder, new or empty (default: under profrun-out/)" },
	{ "seed", 0, "N", "decides the order of variants (default: random)" },
	{ "show-output", 0, NULL, "let the workload's output through as well" },
	{ "strict", 0, NULL, "fail the run if any lane gives no usable figures" },
	{ "dry-run", 0, NULL, "print each command, and run nothing" },
	{ NULL },
};

static bool read_number(const struct cli_args *args, const char *flag, int64_t low, int64_t high,
			int64_t *value, struct error *error)
{
	const char *text = cli_value(args, flag);
	if (text && !units_parse_int(text, value, error))
		return error_set(error, "--%s: %s", flag, error->message);
	if (*value < low || *value > high)
		return error_set(error, "--%s: %s is not between %lld and %lld", flag, text,
				 (long long)low, (long long)high);
	return true;
}

static bool read_settings(const struct cli_args *args, struct session *session, struct error *error)
{
	int64_t seed = clock_unix_ns() % INT32_MAX;
	if (!read_number(args, "seed", 0, LARGEST_SEED, &seed, error))
		return false;
	session->seed = (uint64_t)seed;
	session->show_output = cli_has(args, "show-output");
	return true;
}

static void add_info(json_object *info, json_object *extra)
{
	JSON_EACH_MEMBER(member, extra)
		json_set(info, JSON_KEY(member), json_object_get(JSON_VALUE(member)));
}

static int run_session(const struct cli_args *args, struct session *session)
{
	size_t total = session->catalog->workload_count;
	session->events = progress_begin(session->position, total, !session->show_output);
	if (run_info_store(session, "running", &session->error))
		session_run(session);
	progress_end();

	AUTO_ERROR struct error error = { STEAL(session->error.message) };
	const char *status = interrupt_pending() ? "interrupted"
			     : error.message	 ? "failed"
						 : "complete";
	run_info_store(session, status, error.message ? NULL : &error);
	int exit_status = error.message ? cli_fail(EXIT_FAILED, "%s", error.message)
					: conclude_run(args, session->store->shown);
	return interrupt_pending() ? 128 + interrupt_signal() : exit_status;
}

int run_catalog(const struct cli_args *args, struct catalog *catalog, json_object *extra_info)
{
	AUTO_ERROR struct error error = { 0 };
	AUTO_STORE struct store store = { 0 };
	struct session session = { .catalog = catalog, .store = &store };
	const char *output = cli_value(args, "output");
	if (!read_settings(args, &session, &error))
		return cli_fail(EXIT_USAGE, "%s", error.message);
	if (!preflight_check(catalog, false))
		return EXIT_USAGE;
	if (cli_has(args, "dry-run")) {
		AUTO_FREE char *directory = path_absolute(output ? output : "profrun-out/dry-run");
		dry_run_print(stdout, catalog, directory, session.seed);
		return EXIT_OK;
	}

	interrupt_catch();
	enum store_outcome outcome = store_create(&store, output, &error);
	if (outcome != STORE_OK)
		return cli_fail(outcome == STORE_REFUSED ? EXIT_USAGE : EXIT_FAILED, "%s",
				error.message);
	run_info_begin(&session);
	add_info(store.info, extra_info);
	return run_session(args, &session);
}

static int run_command(const struct cli_args *args)
{
	if (args->operands.count)
		return cli_fail(EXIT_USAGE,
				"unexpected '%s'; give a catalog with -c, or a command after --",
				args->operands.items[0]);
	struct lane_registry *registry = catalog_flags_registry(args);
	struct catalog *catalog = catalog_flags_load(args, registry, false, NULL);
	int status = catalog ? run_catalog(args, catalog, NULL) : EXIT_USAGE;
	catalog_free(catalog);
	lane_registry_free(registry);
	return status;
}

CLI_COMMAND(.name = "run", .rank = 0,
	    .usage = "-c CATALOG [OPTION...]\n[OPTION...] -- COMMAND [ARG...]",
	    .summary = "Time workloads, and profile each with its lanes.", .flags = catalog_flags,
	    .more_flags = run_flags, .run = run_command)
