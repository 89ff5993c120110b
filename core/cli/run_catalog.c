#include "core/cli/run_catalog.h"

#include "core/cli/conclude.h"
#include "core/cli/preflight.h"
#include "core/cli/progress.h"
#include "core/cli/redirected_stdin.h"
#include "core/compare/one_run.h"
#include "core/process/interrupt.h"
#include "core/run/dry_run.h"
#include "core/run/run.h"
#include "core/shard/shard.h"
#include "core/shard/slurm.h"
#include "lib/base/file.h"
#include "lib/base/units.h"

/* Seeds are stored as JSON numbers, which many readers hold as doubles. */
#define LARGEST_SEED ((INT64_C(1) << 53) - 1)
enum { MOST_JOBS = 256 };

const struct cli_flag run_flags[] = {
	{ "output", 'o', "DIR", "the run's folder, new or empty (default: under profrun-out/)" },
	{ "seed", 0, "N", "decides the order of variants (default: random)" },
	{ "show-output", 0, NULL, "let the workload's output through as well" },
	{ "strict", 0, NULL, "fail the run if any lane gives no usable figures" },
	{ "dry-run", 0, NULL, "print each command, and run nothing" },
	{ "against", 0, "REV", "compare the working tree with this git revision" },
	{ "jobs", 'j', "N", "run up to N untimed lanes side by side" },
	{ "resume", 0, NULL, "continue the run in --output (default: profrun-out/latest)" },
	{ "shard", 0, "I/N", "run only the I-th of N parts of the catalog" },
	{ "slurm", 0, "N", "run N shards as a Slurm job array, and merge them" },
	{ "sbatch-arg", 0, "ARG", "pass this to sbatch; may be repeated" },
	{ NULL },
};

struct run {
	const struct cli_args *args;
	struct run_request request;
	struct slurm_plan slurm; /* its shard_count is 0 for a local run */
};

static void run_free(struct run *run)
{
	run_info_clear(&run->request.info);
	strlist_free(&run->slurm.task_flags);
	strlist_free(&run->slurm.sbatch_flags);
}

static bool read_number(const struct cli_args *args, const char *flag, int64_t low, int64_t high,
			int64_t *value, struct error *error)
{
	const char *text = cli_value(args, flag);
	if (text && !units_parse_int(text, value, error))
		return error_set(error, "--%s: %s", flag, error->message);
	if (text && (*value < low || *value > high))
		return error_set(error, "--%s: %s is not between %lld and %lld", flag, text,
				 (long long)low, (long long)high);
	return true;
}

static bool plan_slurm(struct run *run, struct error *error)
{
	const struct cli_args *args = run->args;
	if (!run->slurm.shard_count)
		return !cli_has(args, "sbatch-arg") ||
		       error_set(error, "--sbatch-arg needs --slurm N");
	if (!cli_has(args, "catalog") || cli_has(args, "shard"))
		return error_set(error,
				 "--slurm takes a whole catalog: give -c CATALOG, and no --shard");
	if (file_is_stream(cli_value(args, "catalog")))
		return error_set(error, "--slurm: the nodes cannot read a catalog from a pipe; "
					"save it on shared storage");
	AUTO_FREE char *sbatch = path_find_program("sbatch", NULL, NULL);
	if (!sbatch && !cli_has(args, "dry-run"))
		return error_set(
			error,
			"--slurm: sbatch is not on PATH; run this on the cluster's login node");

	AUTO_STRLIST struct strlist own = { 0 };
	strlist_add_split(&own, "output seed resume slurm sbatch-arg dry-run json color", ' ');
	for (size_t i = 0; i < args->flags.count; i++) {
		const struct pair *flag = &args->flags.items[i];
		if (!strlist_contains(&own, flag->name))
			strlist_add_owned(&run->slurm.task_flags,
					  xasprintf("--%s%s%s", flag->name, *flag->value ? "=" : "",
						    flag->value));
	}
	cli_values(args, "sbatch-arg", &run->slurm.sbatch_flags);
	run->slurm.progress = progress_set;
	return slurm_check(&run->slurm, error);
}

static bool read_settings(struct run *run, struct catalog *catalog, struct error *error)
{
	const struct cli_args *args = run->args;
	int64_t seed = 0, jobs = 1;
	if (!read_number(args, "seed", 0, LARGEST_SEED, &seed, error) ||
	    !read_number(args, "jobs", 1, MOST_JOBS, &jobs, error) ||
	    !read_number(args, "slurm", 1, SHARD_LIMIT, &run->slurm.shard_count, error) ||
	    !plan_slurm(run, error))
		return false;
	struct run_request *request = &run->request;
	request->catalog = catalog;
	request->output = cli_value(args, "output");
	request->resume = cli_has(args, "resume");
	request->has_seed = cli_has(args, "seed");
	request->seed = (uint64_t)seed;
	request->jobs = (int)jobs;
	request->show_output = cli_has(args, "show-output");
	/* An empty shard would wait for a whole node, to do nothing. */
	int64_t most = run->slurm.shard_count ? shard_most_useful(catalog) : 0;
	if (run->slurm.shard_count > most)
		run->slurm.shard_count = most;
	const char *shard = cli_value(args, "shard");
	request->info.shard = shard ? shard_select(catalog, shard, error) : NULL;
	request->info.slurm_shards = run->slurm.shard_count;
	return !error->message;
}

static int print_dry_run(const struct run *run)
{
	const char *output = run->request.output;
	uint64_t seed = run_seed(&run->request);
	AUTO_FREE char *directory = path_absolute(output ? output : "profrun-out/dry-run");
	if (run->slurm.shard_count) {
		AUTO_FREE char *command = slurm_describe(&run->slurm, directory, seed);
		puts(command);
	} else {
		dry_run_print(stdout, run->request.catalog, directory, seed);
	}
	return EXIT_OK;
}

static enum store_outcome run_and_judge(struct run *run, struct run_result *result,
					struct run_outcome *outcome, struct error *error)
{
	enum store_outcome stored = run->slurm.shard_count
					    ? slurm_run(&run->slurm, &run->request, result, error)
					    : run_execute(&run->request, result, error);
	return stored != STORE_OK || one_run_judge(result->directory, NULL, outcome, error)
		       ? stored
		       : STORE_FAILED;
}

int run_catalog(const struct cli_args *args, struct catalog *catalog, struct against *against)
{
	AUTO_ERROR struct error error = { 0 };
	CLEANUP(run_free) struct run run = { .args = args };
	redirected_stdin_pass_on(catalog, &run.request.info.caveats);
	if (!preflight_check(catalog, false)) /* on the whole catalog, before a shard is chosen */
		return EXIT_USAGE;
	if (!read_settings(&run, catalog, &error))
		return cli_fail(EXIT_USAGE, "%s", error.message);
	if (cli_has(args, "dry-run"))
		return print_dry_run(&run);

	interrupt_catch();
	run.request.events = progress_events(!run.request.show_output);
	AUTO_RUN_RESULT struct run_result result = { 0 };
	AUTO_RUN_OUTCOME struct run_outcome outcome = { 0 };
	enum store_outcome stored =
		against ? against_compare(against, &run.request, &result, &outcome, &error)
			: run_and_judge(&run, &result, &outcome, &error);
	progress_end();
	int status = stored == STORE_OK
			     ? conclude_run(args, result.directory, &outcome)
			     : cli_fail(stored == STORE_REFUSED ? EXIT_USAGE : EXIT_FAILED, "%s",
					error.message);
	return interrupt_pending() ? 128 + interrupt_signal() : status;
}
