/* profrun annotate: a function's source, with each line's cost. */
#include "core/view/terminal/annotate.h"

#include "core/cli/show.h"
#include "core/cli/source_flags.h"

static int run_annotate(const struct cli_args *args)
{
	AUTO_STRLIST struct strlist words = { 0 };
	strlist_add_all(&words, strlist_words(&args->operands));
	strlist_add_all(&words, strlist_words(&args->after_dashes));
	if (words.count != 2)
		return cli_fail(EXIT_USAGE, "name a run's folder and a function, as in: profrun "
					    "annotate profrun-out/latest main");
	if (cli_has(args, "json"))
		return cli_fail(EXIT_USAGE, "annotate has no --json; `profrun export --format "
					    "callgrind` has each line's cost");
	AUTO_ERROR struct error error = { 0 };
	AUTO_STORED_RUN struct stored_run run = { 0 };
	AUTO_SELECTION struct selection selection = { 0 };
	AUTO_SOURCE_SEARCH struct source_search search = { 0 };
	if (!source_flags_read(args, &search, &error) ||
	    !show_open_folder(args, words.items[0], &run, &selection, &error))
		return cli_fail(EXIT_USAGE, "%s", error.message);
	const struct view_target target = show_target(&selection);
	const struct annotate_request request = { words.items[1], cli_value(args, "profile"),
						  cli_value(args, "value"), show_label_filter(args),
						  search };
	return annotate_print(&target, &run, &request, &error)
		       ? EXIT_OK
		       : cli_fail(EXIT_USAGE, "%s", error.message);
}

static const struct cli_flag flags[] = {
	{ "workload", 'w', "GLOB", "only these workloads; may be repeated" },
	{ "variant", 0, "NAME", "only this variant, and not two side by side" },
	{ "lane", 'l', "LANE", "only this lane" },
	{ "profile", 0, "NAME", "which profile, if the lane has several" },
	{ "value", 0, "COLUMN", "which of the profile's columns" },
	{ NULL },
};

CLI_COMMAND(.name = "annotate", .rank = 52, .usage = "annotate RUN FUNCTION [OPTION...]",
	    .summary = "Print a function's source, with each line's cost.", .flags = flags,
	    .more_flags = source_flags, .last_flags = show_label_flags, .run = run_annotate)
