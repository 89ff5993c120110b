#include "core/cli/conclude.h"

#include "core/cli/show.h"
#include "core/compare/one_run.h"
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
	if (strict && totals->not_evaluated)
		return cli_fail(EXIT_FAILED,
				"--strict: %zu of the gated metrics could not be evaluated",
				totals->not_evaluated);
	if (totals->not_evaluated)
		cli_log(LOG_LEVEL_WARNING,
			"%zu of the gated metrics could not be evaluated; --strict fails on that",
			totals->not_evaluated);
	return EXIT_OK;
}

int conclude_run(const struct cli_args *args, const char *directory)
{
	AUTO_ERROR struct error error = { 0 };
	AUTO_STORED_RUN struct stored_run run = { 0 };
	struct run_outcome outcome = { 0 };
	if (!stored_run_open(&run, directory, &error) || !one_run_judge(&run, &outcome, &error))
		return cli_fail(EXIT_FAILED, "%s", error.message);
	/* Where the results could not be stored, that has been said, and a page would fail too. */
	AUTO_ERROR struct error no_page = { 0 };
	bool has_page = run.run_info.status != RUN_STATUS_FAILED && report_write(&run, &no_page);
	AUTO_FREE char *page = has_page ? path_join(directory, REPORT_FILE) : NULL;
	if (!show_run(args, directory, page, &error) || no_page.message)
		return cli_fail(EXIT_FAILED, "%s", error.message ? error.message : no_page.message);
	int status = conclude_status(args, &outcome);
	return run.run_info.status == RUN_STATUS_COMPLETE ? status : EXIT_FAILED;
}
