#include "core/run/run.h"

#include "core/process/interrupt.h"
#include "core/run/layout_setup.h"
#include "core/run/resume.h"
#include "core/run/run_info.h"
#include "core/run/side_by_side.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"

uint64_t run_seed(const struct run_request *request)
{
	return request->has_seed ? request->seed : (uint64_t)(clock_unix_ns() % INT32_MAX);
}

/* With --resume, a folder in which no run began starts one, so a batch job can always ask for it.
 */
static enum store_outcome take_folder(struct session *session, const struct run_request *request,
				      struct error *error)
{
	const char *earlier = request->output ? request->output : "profrun-out/latest";
	AUTO_FREE char *marker = path_join(earlier, "run.json");
	if (request->resume && file_exists(marker)) {
		enum store_outcome outcome =
			resume_open(session, earlier, &request->info, request->has_seed, error);
		/* Under Slurm, each task resumes its own shard. */
		return outcome != STORE_OK || request->info.slurm_shards
			       ? outcome
			       : resume_skip_finished(session, error);
	}
	if (request->resume && !request->output && !file_exists(earlier)) {
		error_format(error, "--resume: there is no %s; name the run's folder with -o",
			     earlier);
		return STORE_REFUSED;
	}
	enum store_outcome outcome =
		store_create(session->store, request->resume ? earlier : request->output, error);
	if (outcome == STORE_OK)
		run_info_begin(session, &request->info);
	return outcome;
}

enum store_outcome run_in_folder(const struct run_request *request, run_work *work, void *context,
				 struct run_result *result, struct error *error)
{
	AUTO_STORE struct store store = { 0 };
	struct session session = { .catalog = request->catalog,
				   .store = &store,
				   .events = request->events,
				   .seed = run_seed(request),
				   .show_output = request->show_output,
				   .jobs = request->jobs };
	enum store_outcome outcome = take_folder(&session, request, error);
	*result = (struct run_result){ 0 };
	if (outcome == STORE_OK) {
		if (session.events.began)
			session.events.began(session.position, session.catalog->workload_count);
		outcome = work(&session, context, error);
		*result = (struct run_result){ xstrdup(store.shown), store.run_info.status };
	}
	run_host_free(session.other_host);
	return outcome;
}

static void run_group(struct session *session)
{
	struct group *group = group_begin(session, session->position);
	group_run_timed(group);
	for (size_t lane = 0; lane < group->spec->lane_count; lane++)
		group_run_lane(group, lane);
	group_finish(group);
}

static void run_workloads(struct session *session)
{
	session_record_parked(session);
	while (session->position < session->catalog->workload_count &&
	       !session_is_ending(session)) {
		if (session->jobs > 1)
			side_by_side_run_batch(session);
		else
			run_group(session);
	}
	spawner_close(&session->spawner);
	spawner_close(&session->client);
	if (session->position == session->catalog->workload_count)
		store_drop_parked(session->store);
	AUTO_FREE char *links = layout_links_of_run(session->store->directory);
	tree_remove(links, NULL);
	AUTO_FREE char *scratch = path_join(session->store->directory, "scratch");
	rmdir(scratch); /* it stays if a failed workload left its files there */
}

static enum store_outcome run_here(struct session *session, void *context, struct error *error)
{
	if (run_info_store(session, RUN_STATUS_RUNNING, &session->error))
		run_workloads(session);
	error->message = STEAL(session->error.message);
	enum run_status status = error->message	       ? RUN_STATUS_FAILED
				 : interrupt_pending() ? RUN_STATUS_INTERRUPTED
						       : RUN_STATUS_COMPLETE;
	run_info_store(session, status, error->message ? NULL : error);
	return error->message ? STORE_FAILED : STORE_OK;
}

enum store_outcome run_execute(const struct run_request *request, struct run_result *result,
			       struct error *error)
{
	return run_in_folder(request, run_here, NULL, result, error);
}

void run_result_free(struct run_result *result)
{
	free(result->directory);
}
