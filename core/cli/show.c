#include "core/cli/show.h"

#include "core/view/caveats.h"
#include "core/view/comparison.h"
#include "core/view/run_json.h"
#include "core/view/summary.h"

struct screen show_caveat_screen(void)
{
	return screen_of(cli_logs(LOG_LEVEL_WARNING) ? stderr : NULL, cli_color(stderr));
}

static bool print_run(const struct cli_args *args, struct stored_run *run,
		      const struct selection *selection, struct error *error)
{
	struct screen aside = show_caveat_screen();
	struct view_target target = { .results = stdout,
				      .caveats = aside.out,
				      .color_results = cli_color(stdout),
				      .color_caveats = aside.color,
				      .selection = selection };
	if (!cli_has(args, "json"))
		return summary_print_run(&target, run, error) &&
		       comparison_print_run(&target, run, error);
	bool printed = run_json_print(stdout, run, selection, error);
	fflush(stdout);
	target.results = NULL;
	return printed && caveats_print_run(&aside, run, selection, error) &&
	       comparison_print_run(&target, run, error);
}

bool show_run(const struct cli_args *args, const char *run_directory, struct error *error)
{
	AUTO_STORED_RUN struct stored_run run = { 0 };
	return stored_run_open(&run, run_directory, error) && print_run(args, &run, NULL, error);
}

bool show_open_run(const struct cli_args *args, struct stored_run *run, struct selection *selection,
		   struct error *error)
{
	if (args->operands.count + args->after_dashes.count != 1)
		return error_set(error, "name one run's folder, such as profrun-out/latest");
	const struct strlist *words = args->operands.count ? &args->operands : &args->after_dashes;
	cli_values(args, "workload", &selection->workloads);
	selection->variant = cli_value(args, "variant");
	selection->lane = cli_value(args, "lane");
	return stored_run_open(run, words->items[0], error) &&
	       selection_check(selection, run, error);
}

static int run_show(const struct cli_args *args)
{
	AUTO_ERROR struct error error = { 0 };
	AUTO_STORED_RUN struct stored_run run = { 0 };
	AUTO_SELECTION struct selection selection = { 0 };
	if (!show_open_run(args, &run, &selection, &error) ||
	    !print_run(args, &run, &selection, &error))
		return cli_fail(EXIT_USAGE, "%s", error.message);
	return EXIT_OK;
}

static const struct cli_flag flags[] = {
	{ "workload", 'w', "GLOB", "show only these workloads; may be repeated" },
	{ "variant", 0, "NAME", "show only this variant" },
	{ NULL },
};

CLI_COMMAND(.name = "show", .rank = 50, .usage = "show RUN [OPTION...]",
	    .summary = "Print a stored run again.", .flags = flags, .run = run_show)
