/* profrun annotate: a function's source, with each line's cost. */
#include "core/view/terminal/annotate.h"

#include <string.h>

#include "core/cli/show.h"
#include "core/process/tool.h"
#include "lib/base/file.h"

/* From the repository of the run's catalog if that is still there, or else from the current one. */
static char *read_from_commit(const struct run_info *run, const char *commit, const char *path)
{
	if (commit[strspn(commit, "0123456789abcdef")])
		return NULL;
	AUTO_FREE char *folder = run->catalog_path ? path_directory(run->catalog_path) : NULL;
	AUTO_FREE char *object = xasprintf("%s:%s", commit, path);
	return tool_output((const char *[]){ "git", "cat-file", "blob", object, NULL },
			   folder && file_is_directory(folder) ? folder : NULL, NULL);
}

static bool read_mappings(const struct cli_args *args, struct pairs *mappings, struct error *error)
{
	AUTO_STRLIST struct strlist typed = { 0 };
	cli_values(args, "source-map", &typed);
	EACH(mapping, typed) {
		char *equals = strchr(*mapping, '=');
		if (!equals || equals == *mapping || !equals[1])
			return error_set(error,
					 "--source-map: '%s' is not OLD=NEW, as in /build/app=.",
					 *mapping);
		*equals = '\0';
		pairs_set(mappings, *mapping, equals + 1);
	}
	return true;
}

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
	AUTO_PAIRS struct pairs mappings = { 0 };
	if (!read_mappings(args, &mappings, &error) ||
	    !show_open_folder(args, words.items[0], &run, &selection, &error))
		return cli_fail(EXIT_USAGE, "%s", error.message);
	const struct view_target target = show_target(&selection);
	const struct annotate_request request = { words.items[1],
						  cli_value(args, "profile"),
						  cli_value(args, "value"),
						  show_label_filter(args),
						  { mappings, cli_has(args, "force"),
						    read_from_commit } };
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
	{ "source-map", 0, "OLD=NEW",
	  "sources built under OLD are now under NEW; may be repeated" },
	{ "force", 0, NULL, "show a source file even if it has changed since the run" },
	{ NULL },
};

CLI_COMMAND(.name = "annotate", .rank = 52, .usage = "annotate RUN FUNCTION [OPTION...]",
	    .summary = "Print a function's source, with each line's cost.", .flags = flags,
	    .more_flags = show_label_flags, .run = run_annotate)
