#include "core/cli/show.h"

#include "core/cli/catalog_flags.h"
#include "core/cli/lanes.h"
#include "core/view/run_json.h"
#include "core/view/stored_comparison.h"
#include "core/view/terminal/details.h"
#include "core/view/terminal/summary.h"
#include "lib/base/units.h"

enum { USUAL_ROW_COUNT = 20 };

const struct cli_flag show_label_flags[] = {
	{ "process", 0, "GLOB", "only the processes of this name" },
	{ "thread", 0, "GLOB", "only the threads of this name" },
	{ NULL },
};

struct label_filter show_label_filter(const struct cli_args *args)
{
	return (struct label_filter){ cli_value(args, "process"), cli_value(args, "thread") };
}

bool show_read_row_count(const struct cli_args *args, const char *flag, size_t *count,
			 struct error *error)
{
	const char *typed = cli_value(args, flag);
	int64_t number = 0;
	if (!typed)
		return true;
	if (!key_equal(typed, "all") && (!units_parse_int(typed, &number, NULL) || number < 1))
		return error_set(error,
				 "--%s: '%s' is no count of rows; give a number from 1, or all",
				 flag, typed);
	*count = number ? (size_t)number : SIZE_MAX;
	return true;
}

struct view_target show_target(const struct selection *selection)
{
	return (struct view_target){
		screen_of(stdout, cli_color(stdout)),
		screen_of(cli_logs(LOG_LEVEL_WARNING) ? stderr : NULL, cli_color(stderr)), selection
	};
}

static void find_waiting_lanes(struct strlist *names, const void *args)
{
	struct lane_registry *registry = catalog_flags_registry(args);
	lanes_add_explaining(registry, PROFRUN_EXPLAINS_WAITING, names);
	lane_registry_free(registry);
}

static bool print_run(const struct cli_args *args, struct stored_run *run,
		      const struct selection *selection, enum summary_kind kind,
		      const char *report_path, struct error *error)
{
	struct view_target target = show_target(selection);
	if (!cli_has(args, "json"))
		return summary_print(
			&target, run,
			&(struct summary_request){ kind, report_path, find_waiting_lanes, args },
			error);
	if (kind == SUMMARY_VERDICTS && !stored_comparison_exists(run))
		return error_set(error, "%s compares nothing, and has no budgets", run->directory);
	bool printed = kind == SUMMARY_VERDICTS
			       ? stored_comparison_write(stdout, run, selection, error)
			       : run_json_print(stdout, run, selection, error);
	fflush(stdout);
	return printed && caveat_groups_print_run(&target.aside, run, selection, error);
}

bool show_run(const struct cli_args *args, const char *run_directory, const char *report_path,
	      struct error *error)
{
	AUTO_STORED_RUN struct stored_run run = { 0 };
	return stored_run_open(&run, run_directory, error) &&
	       print_run(args, &run, NULL, SUMMARY_AFTER_RUN, report_path, error);
}

bool show_open_folder(const struct cli_args *args, const char *path, struct stored_run *run,
		      struct selection *selection, struct error *error)
{
	cli_values(args, "workload", &selection->workloads);
	selection->variant = cli_value(args, "variant");
	selection->lane = cli_value(args, "lane");
	return stored_run_open(run, path, error) && selection_check(selection, run, error);
}

bool show_open_run(const struct cli_args *args, struct stored_run *run, struct selection *selection,
		   struct error *error)
{
	if (args->operands.count + args->after_dashes.count != 1)
		return error_set(error, "name one run's folder, such as profrun-out/latest");
	const struct strlist *words = args->operands.count ? &args->operands : &args->after_dashes;
	return show_open_folder(args, words->items[0], run, selection, error);
}

/* The first that was given of the flags that open a lane's results, or NULL. */
static const char *details_flag(const struct cli_args *args)
{
	static const char *const names[] = { "table", "profile",  "top",     "sort",
					     "value", "function", "process", "thread" };
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (cli_has(args, names[i]))
			return names[i];
	return NULL;
}

static bool print_details(const struct cli_args *args, struct stored_run *run,
			  const struct selection *selection, struct error *error)
{
	struct view_target target = show_target(selection);
	struct details_request request = { .table = cli_value(args, "table"),
					   .profile = cli_value(args, "profile"),
					   .sort = cli_value(args, "sort"),
					   .value = cli_value(args, "value"),
					   .function = cli_value(args, "function"),
					   .filter = show_label_filter(args),
					   .top = USUAL_ROW_COUNT };
	return show_read_row_count(args, "top", &request.top, error) &&
	       details_print(&target, run, &request, error);
}

static int run_show(const struct cli_args *args)
{
	AUTO_ERROR struct error error = { 0 };
	AUTO_STORED_RUN struct stored_run run = { 0 };
	AUTO_SELECTION struct selection selection = { 0 };
	bool verdicts = cli_has(args, "verdicts"), as_json = cli_has(args, "json");
	const char *flag = details_flag(args);
	if (flag && verdicts)
		return cli_fail(EXIT_USAGE,
				"--%s opens a lane's results, and --verdicts shows none", flag);
	if (flag && as_json)
		return cli_fail(EXIT_USAGE,
				"--%s does not go with --json; `profrun export` writes a profile "
				"for other programs",
				flag);
	bool details = flag || (cli_has(args, "lane") && !verdicts && !as_json);
	if (!show_open_run(args, &run, &selection, &error) ||
	    !(details ? print_details(args, &run, &selection, &error)
		      : print_run(args, &run, &selection,
				  verdicts ? SUMMARY_VERDICTS : SUMMARY_WHOLE, NULL, &error)))
		return cli_fail(EXIT_USAGE, "%s", error.message);
	return EXIT_OK;
}

static const struct cli_flag flags[] = {
	{ "workload", 'w', "GLOB", "only these workloads; may be repeated" },
	{ "variant", 0, "NAME", "only this variant" },
	{ "verdicts", 0, NULL, "only the verdicts, every one of them, and the budgets" },
	{ "lane", 'l', "LANE", "open this lane: all its metrics, tables and profiles" },
	{ "table", 0, "NAME", "only the table or the profile of this name" },
	{ "profile", 0, "NAME", "only the profile of this name" },
	{ "top", 0, "N", "how many rows of each (default 20), or all" },
	{ "sort", 0, "COLUMN", "rank by this column; total is a function with its callees" },
	{ "value", 0, "COLUMN", "the column of a profile that shares and totals are of" },
	{ "function", 0, "NAME", "this function's callers, callees and hot lines" },
	{ NULL },
};

CLI_COMMAND(.name = "show", .rank = 50,
	    .usage = "show RUN [OPTION...]\nshow RUN --verdicts\n"
		     "show RUN -l LANE [--table NAME] [--top N] [--function NAME] [OPTION...]",
	    .summary = "Print a stored run again, or open its verdicts, tables and profiles.",
	    .flags = flags, .more_flags = show_label_flags, .run = run_show)
