#include "core/lane/job.h"

const char *operation_name(enum operation operation)
{
	static const char *const names[] = { "plan", "wrapArgv", "summarize" };
	return names[operation];
}

struct job *job_during(profrun_job *calls, enum operation operation, const char *call)
{
	struct job *job = (struct job *)calls;
	if (job->operation != operation)
		MISUSE("called %s(), which belongs in %s", call, operation_name(operation));
	return job;
}

void job_need(const char *text, const char *call, const char *what)
{
	if (!text || !text[0])
		MISUSE("called %s() with no %s", call, what);
}

void job_record(struct job *job, enum capture_change tag, const char *name, const char *value,
		int64_t number)
{
	struct worker_message message = { tag, name ? name : "", value ? value : "", number };
	worker_send(&message);
	capture_data_apply(job->capture, &message);
}
