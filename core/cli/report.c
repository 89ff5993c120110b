#include "core/view/report/report.h"

#include "core/cli/show.h"
#include "core/cli/source_flags.h"
#include "core/view/run_json.h"
#include "core/view/stored_comparison.h"
#include "lib/base/file.h"

/* So that a damaged run is told apart from a page that could not be stored. */
static bool check_records(struct stored_run *run, struct error *error)
{
	struct record *record;
	while ((record = stored_run_next_record(run, error)))
		record_free(record);
	return !error->message;
}

static int run_report(const struct cli_args *args)
{
	AUTO_ERROR struct error error = { 0 };
	AUTO_STORED_RUN struct stored_run run = { 0 };
	AUTO_SELECTION struct selection selection = { 0 };
	const char *output = cli_value(args, "output");
	bool part = cli_has(args, "workload");
	if (part && !output)
		return cli_fail(EXIT_USAGE,
				"-w needs -o FILE, because report.html is of the whole run");
	AUTO_SOURCE_SEARCH struct source_search search = { 0 };
	bool with_source = cli_has(args, "with-source");
	for (const struct cli_flag *flag = source_flags; flag->name; flag++)
		if (!with_source && cli_has(args, flag->name))
			return cli_fail(EXIT_USAGE, "--%s needs --with-source", flag->name);
	const struct report_options options = { part ? &selection : NULL,
						with_source ? &search : NULL };
	bool to_stdout = str_equal(output, "-") || str_equal(output, "/dev/stdout");
	if (to_stdout && cli_has(args, "json"))
		return cli_fail(EXIT_USAGE, "--json and -o %s would both write to stdout", output);
	/* The page takes comparison.json unread, so it is checked here. */
	AUTO_COMPARISON_ENDING struct comparison_ending ending = { 0 };
	if (!source_flags_read(args, &search, &error) ||
	    !show_open_run(args, &run, &selection, &error) ||
	    !stored_comparison_read(&run, NULL, NULL, NULL, &ending, &error) ||
	    (to_stdout && !report_print(stdout, &run, &options, &error)))
		return cli_fail(EXIT_USAGE, "%s", error.message);
	if (to_stdout)
		return EXIT_OK;
	AUTO_FREE char *path = output ? xstrdup(output) : path_join(run.directory, REPORT_FILE);
	if (!report_write_to(path, &run, &options, &error)) {
		AUTO_ERROR struct error cause = { 0 };
		bool readable = stored_run_rewind(&run, &cause) && check_records(&run, &cause);
		return cli_fail(readable ? EXIT_FAILED : EXIT_USAGE, "%s", error.message);
	}
	AUTO_FREE char *printable = str_printable(path);
	if (cli_has(args, "json"))
		report_json_print(stdout, path);
	else
		puts(printable);
	return EXIT_OK;
}

static const struct cli_flag flags[] = {
	{ "output", 'o', "FILE", "write this file in place of RUN/report.html; - is stdout" },
	{ "workload", 'w', "GLOB", "with -o, only these workloads; may be repeated" },
	{ "with-source", 0, NULL, "put the source of the hot functions into the page" },
	{ NULL },
};

CLI_COMMAND(.name = "report", .rank = 70, .usage = "report RUN [OPTION...]",
	    .summary = "Write a stored run as one self-contained HTML page.", .flags = flags,
	    .more_flags = source_flags, .run = run_report)
