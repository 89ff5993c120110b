#include "core/cli/conclude.h"

#include "core/cli/show.h"
#include "core/view/report/report.h"
#include "lib/base/file.h"

int conclude_status(const struct cli_args *args, const struct run_outcome *outcome)
{
	const struct comparison_totals *totals = &outcome->totals;
	bool strict = cli_has(args, "strict");
	if (strict && outcome->unusable_captures)
		return cli_fail(EXIT_FAILED, "--strict: %zu of the captures gave no usable figures",
				outcome->unusable_captures);
	if (outcome->failed_records)
		return EXIT_FAILED;
	if (totals->verdicts[VERDICT_WORSE] || totals->broken_budgets)
		return EXIT_REGRESSION;
	/* The printed results end with this line, but JSON is not for people. */
	if (totals->not_evaluated && cli_has(args, "json"))
		cli_log(LOG_LEVEL_ERROR, "%s", outcome->not_evaluated_message);
	return totals->not_evaluated ? EXIT_FAILED : EXIT_OK;
}

int conclude_run(const struct cli_args *args, const char *directory,
		 const struct run_outcome *outcome)
{
	AUTO_ERROR struct error error = { 0 };
	AUTO_STORED_RUN struct stored_run run = { 0 };
	if (!stored_run_open(&run, directory, &error))
		return cli_fail(EXIT_FAILED, "%s", error.message);
	/* Where the results could not be stored, that has been said, and a page would fail too. */
	AUTO_ERROR struct error no_page = { 0 };
	bool has_page = run.run_info.status != RUN_STATUS_FAILED && report_write(&run, &no_page);
	AUTO_FREE char *page = has_page ? path_join(directory, REPORT_FILE) : NULL;
	if (!show_run(args, directory, page, &error) || no_page.message)
		return cli_fail(EXIT_FAILED, "%s", error.message ? error.message : no_page.message);
	int status = conclude_status(args, outcome);
	return run.run_info.status == RUN_STATUS_COMPLETE ? status : EXIT_FAILED;
}
