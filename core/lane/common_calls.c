/* The host calls that every operation may make. */
#include <string.h>

#include "core/install/paths.h"
#include "core/lane/frames.h"
#include "core/lane/host_calls.h"
#include "core/lane/option.h"
#include "lib/base/file.h"

enum { CAVEAT_LIMIT = 100, CAVEAT_CALL_LIMIT = 100000, CAVEAT_BYTES = 4096, KIND_BYTES = 64 };

static struct capture *capture_of(profrun_job *calls)
{
	return ((struct job *)calls)->capture;
}

static const struct lane_option *declared_option(profrun_job *calls, const char *name,
						 const char *call)
{
	job_need(name, call, "name");
	const struct lane_option *option = option_find(capture_of(calls)->request.lane, name, NULL);
	if (!option)
		MISUSE("called %s() for '%s', which is not among its options", call, name);
	return option;
}

static const char *host_option(profrun_job *calls, const char *name)
{
	return pairs_get(&capture_of(calls)->options, declared_option(calls, name, "option")->name);
}

static struct option_number read_number(profrun_job *calls, const char *name, const char *call)
{
	const struct lane_option *option = declared_option(calls, name, call);
	if (!option_is_numeric(option->type) ||
	    (option->type == PROFRUN_REAL && !str_equal(call, "real")))
		MISUSE("called %s() for '%s', which is a %s option", call, name,
		       option_type_name(option->type));
	return option_number(option, host_option(calls, name));
}

static int64_t host_number(profrun_job *calls, const char *name)
{
	return read_number(calls, name, "number").whole;
}

static double host_real(profrun_job *calls, const char *name)
{
	return read_number(calls, name, "real").real;
}

static const char *host_path(profrun_job *calls, const char *name)
{
	job_need(name, "path", "name");
	const struct artifact *artifact = capture_data_artifact(capture_of(calls), name);
	if (!artifact)
		MISUSE("called path() for '%s', which plan did not declare as an artifact", name);
	return artifact->path;
}

static const char *host_find(profrun_job *calls, const char *file)
{
	job_need(file, "find", "file name");
	AUTO_FREE char *beside = path_directory(capture_of(calls)->request.lane->path);
	const char *const folders[] = { beside, install_libexec_directory() };
	for (size_t i = 0; i < COUNT_OF(folders); i++) {
		char *path = path_join(folders[i], file);
		if (file_exists(path))
			return path;
		free(path);
	}
	return path_find_program(file, NULL, NULL);
}

/* `key` is what follows "execution.". */
static const char *earlier_execution_fact(const struct capture *capture, const char *key)
{
	char *end;
	unsigned long index = strtoul(key, &end, 10);
	if (end == key || *end != '.' || index >= capture->execution_count)
		return NULL;
	return pairs_get(&capture->execution_facts[index], end + 1);
}

static const char *host_fact(profrun_job *calls, const char *key)
{
	job_need(key, "fact", "key");
	const struct capture *capture = capture_of(calls);
	if (str_equal(key, "offline"))
		return capture->request.input ? "1" : NULL;
	if (str_equal(key, "executions"))
		return xasprintf("%zu", capture->execution_count);
	if (str_starts(key, "execution."))
		return earlier_execution_fact(capture, key + strlen("execution."));
	const char *value = capture_data_fact(capture, key);
	if (!value && capture->request.facts)
		value = pairs_get(capture->request.facts, key);
	/* What the catalog does not set, the workload inherits. */
	if (!value && str_starts(key, "env."))
		value = getenv(key + strlen("env."));
	return value;
}

static size_t host_resolve(profrun_job *calls, const struct profrun_frame *frame,
			   struct profrun_frame *named, size_t capacity)
{
	if (!frame || !named || capacity == 0)
		MISUSE("called resolve() with no frame, or no room for one");
	struct frames *frames = ((struct job *)calls)->frames;
	uint32_t truncated = frame->flags & PROFRUN_TRUNCATED;
	uint32_t number;
	frames_add(frames, frame, 1, &number);
	const struct site *site = frames_name(frames, number);
	size_t count = site->count < capacity ? site->count : capacity;
	memcpy(named, site->frames, count * sizeof *named);
	if (count == site->count)
		named[count - 1].flags |= truncated;
	return count;
}

PRINTF_LIKE(3)
static void host_caveat(profrun_job *calls, const char *kind, const char *format, ...)
{
	struct job *job = (struct job *)calls;
	job_need(kind, "caveat", "kind");
	job_need(format, "caveat", "message");
	if (strlen(kind) > KIND_BYTES ||
	    kind[strspn(kind, "abcdefghijklmnopqrstuvwxyz0123456789_")])
		MISUSE("called caveat() with the kind '%.80s', which is not a snake_case word",
		       kind);
	if (++job->caveat_count > CAVEAT_CALL_LIMIT)
		worker_quit(WORKER_FLOODED, "recorded more than %d caveats", CAVEAT_CALL_LIMIT);
	char message[CAVEAT_BYTES];
	va_list args;
	va_start(args, format);
	vsnprintf(message, sizeof message, format, args);
	va_end(args);

	free(job->last_caveat.name);
	free(job->last_caveat.value);
	job->last_caveat = (struct pair){ xstrdup(kind), xstrdup(message) };
	if (capture_data_has_caveat(job->capture, kind, message))
		return;
	if (job->capture->caveats.count < CAVEAT_LIMIT)
		job_record(job, CHANGE_CAVEAT, kind, message, 0);
	else if (job->capture->caveats.count == CAVEAT_LIMIT)
		job_record(job, CHANGE_CAVEAT, "caveats_left_out",
			   "the lane had more caveats than are kept; deal with these and run again",
			   0);
}

static void host_tool(profrun_job *calls, const char *name, const char *version)
{
	job_need(name, "tool", "name");
	job_record((struct job *)calls, CHANGE_TOOL, name, version, 0);
}

void common_add_calls(profrun_job *calls)
{
	calls->option = host_option;
	calls->number = host_number;
	calls->real = host_real;
	calls->path = host_path;
	calls->find = host_find;
	calls->fact = host_fact;
	calls->resolve = host_resolve;
	calls->caveat = host_caveat;
	calls->tool = host_tool;
}
