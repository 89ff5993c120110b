#include <string.h>

#include "core/cli/catalog_flags.h"
#include "core/cli/commit_range.h"
#include "core/cli/progress.h"
#include "core/cli/show.h"
#include "core/history/measured.h"
#include "core/history/output.h"
#include "core/history/stored.h"
#include "lib/base/file.h"

typedef void writer(const struct history *history, FILE *out);

static void write_text(const struct history *history, FILE *out)
{
	struct screen screen = screen_of(out, cli_color(out));
	history_print(history, &screen);
}

static const struct format {
	const char *name, *ending;
	writer *write;
} formats[] = { { "text", ".txt", write_text },
		{ "json", ".json", history_write_json },
		{ "csv", ".csv", history_write_csv },
		{ "html", ".html", history_write_page } };

/* `file` may be NULL. Gives NULL for a format that there is not. */
static writer *choose_writer(const struct cli_args *args, const char *file)
{
	const char *name = cli_has(args, "json") ? "json" : cli_value(args, "format");
	for (size_t i = 0; i < COUNT_OF(formats); i++)
		if (name ? key_equal(name, formats[i].name)
			 : file && str_ends(file, formats[i].ending))
			return formats[i].write;
	return name ? NULL : write_text;
}

static bool write_file(const struct history *history, writer *write, const char *path,
		       struct error *error)
{
	FILE *file = fopen(path, "we");
	if (!file)
		return error_errno(error, "cannot write %s", path);
	write(history, file);
	return file_close(file, path, error);
}

/* Names what was passed over, and tells whether any figure is left. */
static bool has_figures(const struct history *history)
{
	EACH(skipped, history->skipped)
		cli_log(LOG_LEVEL_WARNING, "passed over %s: %s", skipped->name, skipped->value);
	EACH(series, history->series)
		if (series->count)
			return true;
	return false;
}

static int show_stored(const struct cli_args *args)
{
	for (const struct cli_flag *flag = catalog_flags; flag->name; flag++)
		if (cli_has(args, flag->name) && !str_equal(flag->name, "workload") &&
		    !str_equal(flag->name, "catalog"))
			return cli_fail(
				EXIT_USAGE,
				"--%s is for --commits, and means nothing for runs that are "
				"already stored",
				flag->name);
	AUTO_ERROR struct error error = { 0 };
	AUTO_SELECTION struct selection selection = { 0 };
	AUTO_STRLIST struct strlist metrics = { 0 };
	cli_values(args, "workload", &selection.workloads);
	cli_values(args, "metric", &metrics);
	AUTO_FREE char *folder = catalog_directory(cli_value(args, "catalog"));
	AUTO_HISTORY struct history history = { 0 };
	if (!history_read(&history,
			  &(struct stored_request){ &args->operands, &selection, &metrics, folder },
			  &error))
		return cli_fail(EXIT_USAGE, "%s", error.message);
	if (!has_figures(&history))
		return cli_fail(
			EXIT_USAGE, "%s",
			history.runs.count
				? "no run has such figures; `profrun show RUN` lists a run's "
				  "workloads and metrics"
				: "there is no run there that can be read");
	if (history.ordered_by_time && history.runs.count > 1)
		cli_log(LOG_LEVEL_WARNING,
			"some runs are ordered by their time, since %s is not in a repository that "
			"has their commits",
			folder);
	history_detect(&history);
	const char *output = cli_value(args, "output");
	writer *write = choose_writer(args, output);
	if (!output)
		write(&history, stdout);
	else if (!write_file(&history, write, output, &error))
		return cli_fail(EXIT_FAILED, "%s", error.message);
	return EXIT_OK;
}

static void tell_commit(const struct history *history, size_t run)
{
	progress_end();
	cli_log(LOG_LEVEL_INFO, "[%zu/%zu] %.*s", run, history->runs.count - 1, SHORT_HASH,
		history->runs.items[run].commit);
}

static int measure_commits(const struct cli_args *args)
{
	const char *text = cli_value(args, "commits"), *dots = strstr(text, "..");
	if (!dots || dots == text || dots[2] == '.')
		return cli_fail(EXIT_USAGE, "--commits: give a range, such as v1.0..HEAD");
	AUTO_FREE char *first = xstrndup(text, (size_t)(dots - text));
	AUTO_COMMIT_RANGE struct commit_range range = { 0 };
	int status = commit_range_open(&range, args, "history", first, dots[2] ? dots + 2 : "HEAD");
	if (status != EXIT_OK)
		return status;
	AUTO_ERROR struct error error = { 0 };
	AUTO_HISTORY struct history history = { 0 };
	if (!history_measure(&history, &range.builds, &range.line, tell_commit, &error))
		return commit_range_fail(&range, EXIT_FAILED, &error);
	const char *directory = range.builds.directory;
	AUTO_FREE char *json = path_join(directory, "history.json");
	AUTO_FREE char *page = path_join(directory, "history.html");
	if (!write_file(&history, history_write_json, json, &error) ||
	    !write_file(&history, history_write_page, page, &error) ||
	    !builds_finish(&range.builds, &error))
		return cli_fail(EXIT_FAILED, "%s", error.message);
	EACH(caveat, history.caveats)
		cli_log(LOG_LEVEL_WARNING, "%s: %s", caveat->kind, caveat->message);
	if (!has_figures(&history))
		return cli_fail(EXIT_FAILED,
				"no two commits gave a gated figure; the comparisons are in %s",
				directory);
	cli_log(LOG_LEVEL_INFO, "the page is %s", page);
	choose_writer(args, NULL)(&history, stdout);
	return EXIT_OK;
}

static int run_history(const struct cli_args *args)
{
	if (!choose_writer(args, NULL))
		return cli_fail(EXIT_USAGE, "--format: '%s' is not text, json, csv or html",
				cli_value(args, "format"));
	if (cli_has(args, "commits") == (args->operands.count > 0))
		return cli_fail(EXIT_USAGE, "name stored runs or folders of them, or else give "
					    "--commits GOOD..BAD");
	return args->operands.count ? show_stored(args) : measure_commits(args);
}

static const struct cli_flag flags[] = {
	{ "commits", 0, "GOOD..BAD", "build and measure these commits, in place of stored runs" },
	{ "metric", 0, "METRIC", "only this figure; may be repeated" },
	{ "format", 0, "FORMAT",
	  "text, json, csv or html (default: by the file's ending, or text)" },
	{ "output", 'o', "FILE", "write it there; with --commits, the folder for all the results" },
	{ NULL },
};

CLI_COMMAND(.name = "history", .rank = 57,
	    .usage = "history RUN_OR_FOLDER... [--format text|json|csv|html] [OPTION...]\n"
		     "history --commits GOOD..BAD [OPTION...]",
	    .summary = "Show figures over many runs or commits, and where they changed.",
	    .flags = catalog_flags, .more_flags = flags, .run = run_history)
