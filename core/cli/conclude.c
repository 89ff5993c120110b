#include "core/cli/conclude.h"

#include "core/cli/show.h"
#include "core/record/stored_run.h"

struct tally {
	size_t failed_records, unusable_captures;
	bool finished;
};

static bool count_outcomes(const char *directory, struct tally *tally, struct error *error)
{
	AUTO_STORED_RUN struct stored_run run = { 0 };
	if (!stored_run_open(&run, directory, error))
		return false;
	for (json_object *record; (record = stored_run_next(&run, error));
	     json_object_put(record)) {
		tally->failed_records += !record_is_ok(record);
		JSON_EACH(capture, json_get(record, "captures"))
			tally->unusable_captures += !record_capture_is_usable(capture);
	}
	tally->finished = str_equal(json_get_string(run.info, "status"), "complete");
	return !error->message;
}

int conclude_run(const struct cli_args *args, const char *directory)
{
	AUTO_ERROR struct error error = { 0 };
	struct tally tally = { 0 };
	if (!count_outcomes(directory, &tally, &error) || !show_run(args, directory, &error))
		return cli_fail(EXIT_FAILED, "%s", error.message);
	if (tally.unusable_captures && cli_has(args, "strict"))
		return cli_fail(EXIT_FAILED, "--strict: %zu of the captures gave no usable figures",
				tally.unusable_captures);
	return tally.failed_records || !tally.finished ? EXIT_FAILED : EXIT_OK;
}
