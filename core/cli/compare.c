#include <errno.h>
#include <string.h>

#include "core/cli/catalog_flags.h"
#include "core/cli/conclude.h"
#include "core/cli/gate_flag.h"
#include "core/cli/run_catalog.h"
#include "core/cli/show.h"
#include "core/compare/two_runs.h"
#include "core/view/report/report.h"
#include "core/view/terminal/comparison.h"
#include "lib/base/file.h"

static bool check_stored_flags(const struct cli_args *args, struct error *error)
{
	AUTO_STRLIST struct strlist fitting = { 0 };
	strlist_add_split(&fitting, "workload output strict gate gate-unpaired", ' ');
	for (const struct cli_flag *flag = cli_common_flags; flag->name; flag++)
		strlist_add(&fitting, flag->name);
	for (size_t i = 0; i < args->flags.count; i++)
		if (!strlist_contains(&fitting, args->flags.items[i].name))
			return error_set(
				error,
				"--%s is for commands after --, and means nothing for runs "
				"that are already stored",
				args->flags.items[i].name);
	return true;
}

static bool is_selected(const struct record *record, const void *selection)
{
	return selection_has_record(selection, record);
}

/* The document waits in a nameless file, so that an error leaves no half of it anywhere. */
static bool deliver(FILE *draft, FILE *out)
{
	char block[65536];
	if (fflush(draft) != 0 || ferror(draft) || fseek(draft, 0, SEEK_SET) != 0)
		return false;
	for (size_t length; (length = fread(block, 1, sizeof block, draft));)
		fwrite(block, 1, length, out);
	return !ferror(draft);
}

static bool store_document(FILE *draft, const char *directory, struct error *error)
{
	AUTO_FREE char *path = path_join(directory, COMPARISON_FILE);
	if (!directory_make(directory, error))
		return false;
	FILE *file = fopen(path, "wxe");
	if (!file)
		return error_errno(error, "cannot write %s", path);
	bool delivered = deliver(draft, file) || error_errno(error, "cannot write %s", path);
	return file_close(file, path, error) && delivered;
}

static bool write_page(const struct cli_args *args, struct two_runs *runs, const char *directory,
		       struct error *error)
{
	const struct report_side sides[] = {
		{ runs->baseline.name, &runs->baseline.run, &runs->baseline.foreign },
		{ runs->candidate.name, &runs->candidate.run, &runs->candidate.foreign },
	};
	AUTO_FREE char *path = path_join(directory, REPORT_FILE), *printable = str_printable(path);
	if (!report_write_two_runs(directory, sides, runs->context, error))
		return false;
	if (!cli_has(args, "json"))
		printf("Report: %s\n", printable);
	return true;
}

static bool gates_anything(const struct comparison_totals *totals)
{
	size_t count = totals->not_evaluated;
	for (size_t i = 0; i < COUNT_OF(totals->verdicts); i++)
		count += totals->verdicts[i];
	return count > 0;
}

static int compare_sources(const struct cli_args *args, struct two_runs *runs)
{
	AUTO_ERROR struct error error = { 0 };
	const char *output = cli_value(args, "output");
	bool as_json = cli_has(args, "json");
	AUTO_FCLOSE FILE *draft = as_json || output ? tmpfile() : NULL;
	if ((as_json || output) && !draft)
		return cli_fail(EXIT_FAILED, "cannot make a temporary file: %s", strerror(errno));
	struct view_target target = show_target(NULL);
	target.results.out = as_json ? NULL : stdout;
	AUTO_COMPARISON_VIEW struct comparison_view view = { &target, ROWS_USUAL,
							     "--json has them" };
	AUTO_COMPARISON struct comparison comparison = { { draft }, comparison_view_add, &view };
	if (!two_runs_compare(runs, &comparison, &error))
		return cli_fail(EXIT_USAGE, "%s", error.message);
	if (as_json && !deliver(draft, stdout))
		return cli_fail(EXIT_FAILED, "cannot write a temporary file: %s", strerror(errno));
	fflush(stdout);
	comparison_view_finish(&view, &comparison.ending);
	if (output &&
	    (!store_document(draft, output, &error) || !write_page(args, runs, output, &error)))
		return cli_fail(EXIT_FAILED, "%s", error.message);
	if (cli_has(args, "strict") && compare_source_is_unfinished(&runs->candidate))
		return cli_fail(EXIT_FAILED, "--strict: %s is unfinished", runs->candidate.name);
	if (cli_has(args, "strict") && !gates_anything(&runs->outcome.totals))
		return cli_fail(EXIT_FAILED,
				"--strict: no metric is gated, so nothing was checked; "
				"use a lane with exact counts, or --gate-unpaired");
	return conclude_status(args, &runs->outcome);
}

static bool open_source(struct compare_source *source, const char *word, struct error *error)
{
	AUTO_FREE char *first_word = xstrndup(word, strcspn(word, " "));
	AUTO_FREE char *program = path_find_program(first_word, NULL, NULL);
	if (compare_source_open(source, word, error))
		return true;
	if (program)
		error_format(error,
			     "'%s' is no stored run; to compare commands, put -- before them",
			     word);
	return false;
}

static int compare_stored(const struct cli_args *args)
{
	AUTO_ERROR struct error error = { 0 };
	AUTO_SELECTION struct selection selection = { 0 };
	cli_values(args, "workload", &selection.workloads);
	AUTO_STRLIST struct strlist gate = { 0 };
	AUTO_TWO_RUNS struct two_runs runs = {
		.gate = gate_flag_read(args, &gate, &error),
		.trusts_unpaired = cli_has(args, "gate-unpaired"),
		.wanted = selection.workloads.count ? is_selected : NULL,
		.context = &selection,
	};
	const char *output = cli_value(args, "output");
	AUTO_FREE char *document = output ? path_join(output, COMPARISON_FILE) : NULL;
	if (output && !*output)
		return cli_fail(EXIT_USAGE, "--output: give a folder");
	if (document && file_exists(document))
		return cli_fail(EXIT_USAGE, "%s exists already; choose a new folder", document);
	if (error.message || !check_stored_flags(args, &error) ||
	    !open_source(&runs.baseline, args->operands.items[0], &error) ||
	    !open_source(&runs.candidate, args->operands.items[1], &error))
		return cli_fail(EXIT_USAGE, "%s", error.message);
	return compare_sources(args, &runs);
}

static const char *const refused_flags[] = { "catalog", "tag", "against", NULL };

static int run_compare(const struct cli_args *args)
{
	for (const char *const *flag = refused_flags; *flag; flag++)
		if (cli_has(args, *flag))
			return cli_fail(
				EXIT_USAGE,
				"--%s: a catalog's variants, and a revision, are compared by "
				"running it: leave out the word `compare`",
				*flag);
	if (args->operands.count == 2 && !args->has_dashes)
		return compare_stored(args);
	if (args->operands.count || args->after_dashes.count < 2)
		return cli_fail(EXIT_USAGE, "name two stored runs, the baseline first, or give two "
					    "or more commands after --, each in quotes");
	struct lane_registry *registry = catalog_flags_registry(args);
	struct catalog *catalog = catalog_flags_load(args, registry, true, NULL);
	int status = catalog ? run_catalog(args, catalog, NULL) : EXIT_USAGE;
	catalog_free(catalog);
	lane_registry_free(registry);
	return status;
}

static const struct cli_flag stored_flags[] = {
	{ "gate-unpaired", 0, NULL, "with two stored runs: let their times fail the comparison" },
	{ NULL },
};

CLI_COMMAND(.name = "compare", .rank = 55,
	    .usage = "compare [OPTION...] -- 'COMMAND' 'COMMAND'...\ncompare RUN RUN [OPTION...]",
	    .summary = "Run commands in pairs and compare them, or compare two stored runs.",
	    .flags = catalog_flags, .more_flags = run_flags, .last_flags = stored_flags,
	    .refused_flags = refused_flags, .run = run_compare)
