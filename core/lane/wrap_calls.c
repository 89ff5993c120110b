/* The host calls of wrapArgv. */
#include <string.h>

#include "core/lane/host_calls.h"
#include "core/lane/preload.h"

enum { VARIABLE_LIMIT = 4096, PRELOAD_LIMIT = 64 };

static void host_args(profrun_job *calls, const char *const *words)
{
	struct job *job = job_during(calls, OPERATION_WRAP, "args");
	if (!words)
		MISUSE("called args() with no words");
	for (; *words; words++)
		job_record(job, CHANGE_ARG, NULL, *words, 0);
}

PRINTF_LIKE(2) static void host_arg(profrun_job *calls, const char *format, ...)
{
	struct job *job = job_during(calls, OPERATION_WRAP, "arg");
	if (!format)
		MISUSE("called arg() with no word");
	va_list args;
	va_start(args, format);
	AUTO_FREE char *word = xvasprintf(format, args);
	va_end(args);
	job_record(job, CHANGE_ARG, NULL, word, 0);
}

PRINTF_LIKE(3) static void host_env(profrun_job *calls, const char *name, const char *format, ...)
{
	struct job *job = job_during(calls, OPERATION_WRAP, "env");
	job_need(name, "env", "name");
	if (strchr(name, '=') || !format)
		MISUSE("called env() for '%.80s' with '=' in the name, or with no value", name);
	if (job->capture->command.env.count == VARIABLE_LIMIT)
		worker_quit(WORKER_FLOODED, "set more than %d variables", VARIABLE_LIMIT);
	va_list args;
	va_start(args, format);
	AUTO_FREE char *value = xvasprintf(format, args);
	va_end(args);
	job_record(job, CHANGE_ENV, name, value, 0);
}

static void host_env_clear(profrun_job *calls)
{
	job_record(job_during(calls, OPERATION_WRAP, "env_clear"), CHANGE_ENV_CLEAR, NULL, NULL, 0);
}

static void host_done(profrun_job *calls)
{
	job_record(job_during(calls, OPERATION_WRAP, "done"), CHANGE_DONE, NULL, NULL, 0);
}

static void host_preload(profrun_job *calls, const char *library)
{
	struct job *job = job_during(calls, OPERATION_WRAP, "preload");
	job_need(library, "preload", "library");
	if (job->preloads.count == PRELOAD_LIMIT)
		worker_quit(WORKER_FLOODED, "preloaded more than %d libraries", PRELOAD_LIMIT);
	strlist_add(&job->preloads, library);
}

/* As the lane has set it, or else as the workload would get it. */
static const char *variable(struct job *job, const char *name)
{
	AUTO_FREE char *key = xasprintf("env.%s", name);
	const char *set = pairs_get(&job->capture->command.env, name);
	return set ? set : job->calls.fact(&job->calls, key);
}

/* A sanitized program would refuse to start behind another library. Later options win. */
static void allow_sanitized_programs(struct job *job)
{
	const char *given = variable(job, "ASAN_OPTIONS");
	AUTO_FREE char *value =
		xasprintf("verify_asan_link_order=0%s%s", given ? ":" : "", given ? given : "");
	job_record(job, CHANGE_ENV, "ASAN_OPTIONS", value, 0);
}

static void set_preloads(struct job *job)
{
	AUTO_STRLIST struct strlist libraries = { 0 };
	for (size_t i = job->preloads.count; i-- > 0;) {
		AUTO_ERROR struct error error = { 0 };
		AUTO_FREE char *name = preload_name(job->preloads.items[i], &error);
		if (!name) {
			job_record(job, CHANGE_FAILURE, "tool_unavailable", error.message,
				   PROFRUN_TOOL_MISSING);
			return;
		}
		strlist_add_owned(&libraries, preload_hide_from_musl(job->preloads.items[i], name));
	}
	const char *others = variable(job, "LD_PRELOAD");
	if (others && others[0])
		strlist_add(&libraries, others);
	AUTO_FREE char *value = strlist_join(&libraries, ":");
	job_record(job, CHANGE_ENV, "LD_PRELOAD", value, 0);
	allow_sanitized_programs(job);
}

void wrap_finish(struct job *job)
{
	if (job->capture->command.argv.count == 0 && !job->capture->done)
		MISUSE("built no command: it must call arg(), args() or done()");
	if (job->preloads.count)
		set_preloads(job);
}

void wrap_add_calls(profrun_job *calls)
{
	calls->args = host_args;
	calls->arg = host_arg;
	calls->env = host_env;
	calls->env_clear = host_env_clear;
	calls->done = host_done;
	calls->preload = host_preload;
}
