#include "core/view/completeness.h"

#include "core/view/stored_comparison.h"

/* A folder that was copied in part can end at the end of a line, and so look whole. */
static bool lacks_records(const struct stored_run *run)
{
	return (int64_t)run->lines.number < run->run_info.workload_count;
}

static bool lacks_comparison(const struct stored_run *run)
{
	if (stored_comparison_exists(run))
		return false;
	AUTO_STORED_RUN struct stored_run start = { .results_path = xstrdup(run->results_path) };
	AUTO_ERROR struct error error = { 0 };
	if (!stored_run_rewind(&start, &error))
		return false;
	AUTO_RECORD struct record *first = stored_run_next_record(&start, &error);
	if (!first || !str_equal(first->acquisition.method, "random_rounds"))
		return false;
	AUTO_RECORD struct record *second = stored_run_next_record(&start, &error);
	return second && !str_equal(first->variant, second->variant);
}

/* Why the run may not be all there, or NULL. */
static const char *shortfall(const struct stored_run *run)
{
	enum run_status status = run->run_info.status;
	if (status == RUN_STATUS_RUNNING)
		return "This run has not finished: it is still going, or it was killed. If it is "
		       "over, run the same command with --resume to complete it.";
	if (status == RUN_STATUS_INTERRUPTED)
		return "This run was interrupted, so workloads may be missing. Run the same "
		       "command with --resume to complete it.";
	if (status == RUN_STATUS_INCOMPLETE)
		return "This run was merged from shards with gaps, so workloads are missing. "
		       "Complete the shards, and merge them again.";
	if (status != RUN_STATUS_COMPLETE)
		return "This run's results could not all be stored, so workloads may be missing. "
		       "Make room, and run the same command with --resume.";
	if (lacks_records(run))
		return "results.jsonl has fewer records than the run wrote. Copy the run's whole "
		       "folder, or run the same command with --resume.";
	if (lacks_comparison(run))
		return "This run has variants but no comparison.json, so its verdicts are missing. "
		       "Copy the run's whole folder, or run the same command with --resume.";
	return NULL;
}

bool run_is_partial(const struct stored_run *run)
{
	return run->torn || shortfall(run);
}

struct caveat_list run_caveats(const struct stored_run *run)
{
	struct caveat_list caveats = { 0 };
	const char *cause = shortfall(run);
	caveat_add_all(&caveats, &run->run_info.caveats);
	if (cause)
		caveat_add(&caveats, "run_unfinished", "%s", cause);
	if (run->torn)
		caveat_add(&caveats, "record_torn",
			   "The last record of results.jsonl is cut short and was left out. Run "
			   "the same command with --resume to measure that workload again.");
	return caveats;
}
