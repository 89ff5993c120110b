#include "core/lane/operation.h"

#include <locale.h>

#include "core/lane/descriptor.h"
#include "core/lane/frames.h"
#include "core/lane/host_calls.h"
#include "core/lane/results.h"
#include "lib/symbol/module_store.h"

static void record_state(struct job *job, enum profrun_state state)
{
	if ((unsigned)state > PROFRUN_EVIDENCE_INVALID)
		MISUSE("returned %d, which is no profrun_state", (int)state);
	/* A wrong option is wrong on every host, so it goes before a missing tool. */
	if (job->missing_tool.name && state != PROFRUN_BAD_OPTION) {
		job_record(job, CHANGE_FAILURE, "tool_unavailable", job->missing_tool.value,
			   PROFRUN_TOOL_MISSING);
	} else if (state != PROFRUN_OK && job->last_caveat.name) {
		job_record(job, CHANGE_FAILURE, job->last_caveat.name, job->last_caveat.value,
			   state);
	} else if (state != PROFRUN_OK) {
		AUTO_FREE char *message =
			xasprintf("the %s lane's %s failed and gave no reason. Report this to the "
				  "lane's author",
				  job->capture->request.lane->name, operation_name(job->operation));
		job_record(job, CHANGE_FAILURE, "lane_failed", message, state);
	}
}

static enum profrun_state call_lane(struct job *job, const char *const *argv)
{
	struct profrun_lane lane = descriptor_load(job->capture->request.lane->path);
	const char *target = job->calls.fact(&job->calls, FACT_ATTACH_PID);
	if (!str_equal(lane.name, job->capture->request.lane->name) ||
	    (job->operation == OPERATION_WRAP && (target ? !lane.attachArgv : !lane.wrapArgv)))
		worker_quit(WORKER_REFUSED, "its file was replaced during the run");
	if (job->operation == OPERATION_PLAN)
		return lane.plan(&job->calls);
	if (job->operation == OPERATION_WRAP && target)
		return lane.attachArgv(&job->calls, (int)strtol(target, NULL, 10));
	if (job->operation == OPERATION_WRAP)
		return lane.wrapArgv(&job->calls, argv);
	return lane.summarize(&job->calls);
}

void operation_run(const struct operation_order *order)
{
	const struct artifact *modules =
		capture_data_artifact(order->capture, MODULE_STORE_ARTIFACT);
	struct job job = {
		.capture = order->capture,
		.operation = order->operation,
		.frames = frames_new(modules ? modules->path : NULL),
		.results = results_new(order->capture),
	};
	common_add_calls(&job.calls);
	plan_add_calls(&job.calls);
	wrap_add_calls(&job.calls);
	program_add_calls(&job.calls);
	result_add_calls(&job.calls);
	timeline_add_calls(&job.calls);

	enum profrun_state state = call_lane(&job, order->argv);
	setlocale(LC_ALL, "C"); /* the lane may have changed how numbers are written */
	record_state(&job, state);
	if (job.operation == OPERATION_WRAP && state == PROFRUN_OK)
		wrap_finish(&job);
	if (job.operation == OPERATION_SUMMARIZE &&
	    (state == PROFRUN_OK || state == PROFRUN_EVIDENCE_INVALID))
		results_store(&job);
}
