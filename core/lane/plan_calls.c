/* The host calls of plan. */
#include "core/lane/artifacts.h"
#include "core/lane/host_calls.h"

enum {
	ARTIFACT_LIMIT = 256,
	ARTIFACT_FLAGS = PROFRUN_REQUIRED | PROFRUN_INPUT | PROFRUN_REPORT | PROFRUN_TEMPORARY,
};

static void host_artifact(profrun_job *calls, const char *name, const char *filename,
			  unsigned flags)
{
	struct job *job = job_during(calls, OPERATION_PLAN, "artifact");
	const struct capture *capture = job->capture;
	job_need(name, "artifact", "name");
	job_need(filename, "artifact", "file name");
	struct error error = { 0 };
	if (!artifacts_check_filename(capture->request.lane->name, filename, &error))
		MISUSE("declared the artifact '%.300s', but %s", filename, error.message);
	if (flags & ~(unsigned)ARTIFACT_FLAGS)
		MISUSE("declared the artifact '%s' with the unknown flags %#x", filename, flags);
	if (capture_data_artifact(capture, name))
		MISUSE("declared the artifact '%s' twice", name);
	if (capture->artifact_count == ARTIFACT_LIMIT)
		worker_quit(WORKER_FLOODED, "declared more than %d artifacts", ARTIFACT_LIMIT);
	job_record(job, CHANGE_ARTIFACT, name, filename, flags);
}

static void host_require(profrun_job *calls, const char *tool, const char *remedy)
{
	struct job *job = job_during(calls, OPERATION_PLAN, "require");
	job_need(tool, "require", "tool");
	if (job->capture->request.input)
		return;
	if (!job->capture->tool.name)
		job_record(job, CHANGE_TOOL, tool, NULL, 0);
	if (calls->find(calls, tool))
		return;
	char *message = xasprintf("%s was not found: %s", tool,
				  remedy ? remedy : "install it, or add its folder to PATH");
	job_record(job, CHANGE_CAVEAT, "tool_unavailable", message, 0);
	if (!job->missing_tool.name)
		job->missing_tool = (struct pair){ xstrdup(tool), message };
}

static void host_untimed(profrun_job *calls)
{
	job_record(job_during(calls, OPERATION_PLAN, "untimed"), CHANGE_UNTIMED, NULL, NULL, 0);
}

static void host_load_only(profrun_job *calls)
{
	job_record(job_during(calls, OPERATION_PLAN, "load_only"), CHANGE_LOAD_ONLY, NULL, NULL, 0);
}

static void host_repeat(profrun_job *calls, int64_t ns)
{
	job_record(job_during(calls, OPERATION_PLAN, "repeat"), CHANGE_REPEAT, NULL, NULL, ns);
}

void plan_add_calls(profrun_job *calls)
{
	calls->artifact = host_artifact;
	calls->require = host_require;
	calls->untimed = host_untimed;
	calls->load_only = host_load_only;
	calls->repeat = host_repeat;
}
