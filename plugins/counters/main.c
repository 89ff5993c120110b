/* profrun-counters CAPTURE all|user EVENT,EVENT... COMMAND...: counts events over the command's
 * process tree, appends what it read to the capture, and ends as the command did. */
#include <errno.h>
#include <string.h>

#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/json.h"
#include "lib/perfevent/denial.h"
#include "lib/perfevent/event.h"
#include "lib/supervise/usage.h"
#include "plugins/counters/reads.h"

struct counter {
	struct event event;
	int fd; /* or minus an errno */
	bool user_only;
};

/* Software events are always wanted whole: the kernel's faults are the workload's too. */
static void open_counter(struct counter *counter, int pid, bool with_kernel)
{
	struct perf_event_attr attr = perfevent_attr(counter->event.type, counter->event.config);
	attr.inherit = attr.disabled = attr.enable_on_exec = 1;
	attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	attr.exclude_kernel = event_is_hardware(&counter->event) && !with_kernel;
	counter->fd = perfevent_open(&attr, pid, -1);
	if (perfevent_is_denial(counter->fd) && !event_needs_kernel(&counter->event)) {
		attr.exclude_kernel = 1;
		counter->fd = perfevent_open(&attr, pid, -1);
	}
	/* A clock counts time in the kernel whatever it is told. */
	counter->user_only = attr.exclude_kernel && !event_is_clock(&counter->event);
}

/* Negative if the kernel's accounts have no such figure. */
static int64_t count_from_usage(const struct event *event, const struct usage *usage)
{
	if (event_is_hardware(event))
		return -1;
	switch (event->config) {
	case PERF_COUNT_SW_TASK_CLOCK:
	case PERF_COUNT_SW_CPU_CLOCK:
		return usage->user_ns + usage->system_ns;
	case PERF_COUNT_SW_PAGE_FAULTS:
		return usage->minor_faults + usage->major_faults;
	case PERF_COUNT_SW_PAGE_FAULTS_MIN:
		return usage->minor_faults;
	case PERF_COUNT_SW_PAGE_FAULTS_MAJ:
		return usage->major_faults;
	case PERF_COUNT_SW_CONTEXT_SWITCHES:
		return usage->context_switches;
	default:
		return -1;
	}
}

static char *explain_absence(const struct counter *counter, int failure)
{
	if (event_needs_kernel(&counter->event) && perfevent_is_denial(failure) &&
	    perfevent_probe(NULL) == 0)
		return xstrdup("Only the kernel sees these, and this user may not watch it. Run as "
			       "root, or set kernel.perf_event_paranoid to 1.");
	return perfevent_explain(failure, perfevent_policy());
}

static json_object *read_counter(const struct counter *counter, const struct usage *usage)
{
	json_object *entry = json_object_new_object();
	struct {
		uint64_t count, enabled_ns, running_ns;
	} got = { 0 };
	int failure = counter->fd < 0 ? counter->fd : 0;
	if (!failure && read(counter->fd, &got, sizeof got) != sizeof got)
		failure = -EIO;
	int64_t accounted = count_from_usage(&counter->event, usage);
	if (accounted >= 0 && (failure || counter->user_only)) {
		json_set_int(entry, "count", accounted);
		json_set_bool(entry, "from_rusage", true);
	} else if (failure) {
		AUTO_FREE char *why = explain_absence(counter, failure);
		json_set_string(entry, "missing", why);
	} else {
		json_set_int(entry, "count", got.count);
		json_set_int(entry, "enabled_ns", got.enabled_ns);
		json_set_int(entry, "running_ns", got.running_ns);
		json_set_bool(entry, "user_only", counter->user_only);
	}
	return entry;
}

static bool append_execution(const char *path, const struct counter *counters, size_t count,
			     int64_t wall_ns, struct error *error)
{
	struct usage usage = watch_usage();
	AUTO_JSON json_object *line = json_object_new_object();
	json_set_string(line, "schema", READS_SCHEMA);
	json_set_int(line, "wall_ns", wall_ns);
	json_set_int(line, "cpu_ns", usage.user_ns + usage.system_ns);
	for (size_t i = 0; i < count; i++)
		json_set(json_ensure_object(line, "events"), counters[i].event.name,
			 read_counter(&counters[i], &usage));
	int failure = perfevent_probe(NULL);
	if (failure) {
		AUTO_FREE char *why = perfevent_explain(failure, perfevent_policy());
		json_set_string(line, "denied", why);
	}
	FILE *file = fopen(path, "ae");
	if (!file)
		return error_errno(error, "cannot write %s", path);
	fprintf(file, "%s\n", json_line(line));
	return file_close(file, path, error);
}

static size_t name_counters(struct counter *counters, char *names)
{
	size_t count = 0;
	for (char *name; (name = strsep(&names, ",")); count++)
		if (count == EVENT_LIMIT || !event_find(name, &counters[count].event, NULL))
			return 0;
	return count;
}

int main(int argc, char **argv)
{
	static struct counter counters[EVENT_LIMIT];
	AUTO_FREE char *names = xstrdup(argc > 4 ? argv[3] : "");
	size_t count = name_counters(counters, names);
	if (!count) {
		fputs("profrun-counters is run by its lane: use `profrun -l counters`\n", stderr);
		return 2;
	}
	struct supervised child;
	watch_start(&child, argv + 4, NULL, NULL);
	for (size_t i = 0; i < count; i++)
		open_counter(&counters[i], child.pid, str_equal(argv[2], "all"));
	int64_t started = clock_monotonic_ns();
	supervise_release(&child);
	supervise_wait(&child, -1);
	struct error error = { 0 };
	if (!append_execution(argv[1], counters, count, clock_monotonic_ns() - started, &error))
		fprintf(stderr, "profrun: %s\n", error.message);
	supervise_exit(&child);
}
