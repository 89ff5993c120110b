#include "core/shard/merge.h"
#include "core/cli/conclude.h"
#include "core/cli/gate_flag.h"
#include "core/compare/one_run.h"

static int merge_runs(const struct cli_args *args)
{
	AUTO_STRLIST struct strlist paths = { 0 };
	strlist_add_all(&paths, strlist_words(&args->operands));
	strlist_add_all(&paths, strlist_words(&args->after_dashes));
	if (!paths.count)
		return cli_fail(EXIT_USAGE,
				"name the shards' folders: profrun merge -o RUN RUN...");

	AUTO_ERROR struct error error = { 0 };
	AUTO_STORE struct store store = { 0 };
	AUTO_STRLIST struct strlist names = { 0 };
	const struct strlist *gate = gate_flag_read(args, &names, &error);
	if (error.message)
		return cli_fail(EXIT_USAGE, "%s", error.message);
	struct merge *merge = merge_open(&paths, NULL, &error);
	enum store_outcome outcome =
		merge ? store_create(&store, cli_value(args, "output"), &error) : STORE_REFUSED;
	if (outcome == STORE_OK && !merge_write(merge, &store, &error))
		outcome = STORE_FAILED;
	merge_free(merge);
	if (outcome != STORE_OK)
		return cli_fail(outcome == STORE_REFUSED ? EXIT_USAGE : EXIT_FAILED, "%s",
				error.message);
	AUTO_RUN_OUTCOME struct run_outcome judged = { 0 };
	if (!one_run_judge(store.shown, gate, &judged, &error))
		return cli_fail(EXIT_FAILED, "%s", error.message);
	return conclude_run(args, store.shown, &judged);
}

static const struct cli_flag flags[] = {
	{ "output", 'o', "DIR", "the merged run's folder, new or empty" },
	{ "strict", 0, NULL, "fail if any lane gave no usable figures" },
	GATE_FLAG,
	{ NULL },
};

CLI_COMMAND(.name = "merge", .rank = 90, .usage = "merge -o RUN RUN...",
	    .summary = "Join the shards of one catalog into one run.", .flags = flags,
	    .run = merge_runs)
