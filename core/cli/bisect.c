#include "core/bisect/answer.h"
#include "core/cli/catalog_flags.h"
#include "core/cli/commit_range.h"
#include "core/cli/progress.h"
#include "core/cli/show.h"
#include "core/view/wording.h"
#include "lib/base/file.h"

static void tell_measure(const struct bisect_measure *measure, enum question_kind kind)
{
	const struct commit_comparison *comparison = &measure->comparison;
	const struct record *candidate = comparison->records.items[1];
	const struct comparison_row *row = measure->row;
	AUTO_FREE char *label = label_format(candidate->name, &candidate->params, NULL);
	AUTO_TEXT struct text line = { 0 };
	text_addf(&line, "%.*s → %.*s  %s", SHORT_HASH, measure->from, SHORT_HASH, measure->to,
		  label);
	if (row) {
		AUTO_FREE char *metric = verdict_metric(row), *change = verdict_change(row);
		text_addf(&line, " %s %s", metric, change);
		if (kind != QUESTION_PROBE)
			text_addf(&line, ", %s", verdict_name(row->verdict));
	} else {
		text_add(&line, " is not measured");
		EACH(record, comparison->records)
			if ((*record)->status != RECORD_OK)
				text_addf(&line, "; at %s, %s", (*record)->variant,
					  failure_cause(*record));
	}
	progress_end();
	cli_log(row ? LOG_LEVEL_INFO : LOG_LEVEL_WARNING, "%s", line.data);
}

static struct explainers find_explainers(const struct cli_args *args,
					 struct lane_registry *registry)
{
	struct explainers found = { 0 };
	const struct lane_file *file;
	for (size_t i = 0; !cli_has(args, "lanes") && (file = lane_registry_file(registry, i));
	     i++) {
		const struct lane *lane = file->lane;
		const struct lane_metric *count =
			lane ? lane_find_metric(lane, "instructions") : NULL;
		if (!found.instructions && count && str_equal(count->name, "instructions"))
			found.instructions = lane;
		if (!found.cpu_time && lane && lane->explains & PROFRUN_EXPLAINS_CPU)
			found.cpu_time = lane;
		if (!found.memory && lane && lane->explains & PROFRUN_EXPLAINS_MEMORY)
			found.memory = lane;
	}
	return found;
}

static bool store_answer(const struct bisect *bisect, struct error *error)
{
	AUTO_FREE char *path = path_join(bisect->builds->directory, "bisect.json");
	FILE *file = fopen(path, "we");
	if (!file)
		return error_errno(error, "cannot write %s", path);
	bisect_write_json(bisect, file);
	return file_close(file, path, error) && builds_finish(bisect->builds, error);
}

static int run_bisect(const struct cli_args *args)
{
	if (cli_has(args, "runs"))
		return cli_fail(EXIT_USAGE, "--runs: bisect chooses how many each step needs; "
					    "--max-time limits a comparison");
	if (args->operands.count != 2)
		return cli_fail(EXIT_USAGE, "name two commits: profrun bisect GOOD BAD");
	AUTO_COMMIT_RANGE struct commit_range range = { 0 };
	int status = commit_range_open(&range, args, "bisect", args->operands.items[0],
				       args->operands.items[1]);
	if (status != EXIT_OK)
		return status;

	AUTO_ERROR struct error error = { 0 };
	CLEANUP(bisect_free)
	struct bisect bisect = { &range.builds, &range.line, cli_value(args, "metric"),
				 find_explainers(args, range.registry), tell_measure };
	enum store_outcome outcome = bisect_run(&bisect, &error);
	if (outcome != STORE_OK)
		return commit_range_fail(
			&range, outcome == STORE_REFUSED ? EXIT_USAGE : EXIT_FAILED, &error);
	struct view_target target = show_target(NULL);
	if (cli_has(args, "json"))
		bisect_write_json(&bisect, stdout);
	else
		bisect_print(&bisect, &target);
	if (!store_answer(&bisect, &error))
		return cli_fail(EXIT_FAILED, "%s", error.message);
	return bisect.steps.count ? EXIT_OK : EXIT_FAILED;
}

static const struct cli_flag flags[] = {
	{ "metric", 0, "METRIC", "the figure to follow (default: the gated one that moved most)" },
	{ "output", 'o', "DIR", "the folder for the comparisons (default: under profrun-out/)" },
	{ NULL },
};

static const char *const refused_flags[] = { "runs", NULL };

CLI_COMMAND(.name = "bisect", .rank = 56, .usage = "bisect GOOD BAD [OPTION...]",
	    .summary = "Find the commit at which a figure got worse.", .flags = catalog_flags,
	    .more_flags = flags, .refused_flags = refused_flags, .run = run_bisect)
