/* profrun-counters OPTION... -- COMMAND...: counts events over the command's process tree, appends
 * what it read to the capture, and ends as the command did. With --attach=PID there is no command.
 */
#include <getopt.h>
#include <string.h>

#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/json.h"
#include "lib/perfevent/denial.h"
#include "lib/perfevent/event.h"
#include "lib/supervise/usage.h"
#include "plugins/counters/counter.h"
#include "plugins/counters/reads.h"

struct counting {
	const char *capture;
	int attach_pid;
	struct usage_meter meter;
	struct core_kind kinds[CORE_KIND_LIMIT];
	struct counter_request request;
	struct counter counters[EVENT_LIMIT];
	size_t count;
	int64_t began_ns, wall_ns;
};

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

static json_object *describe_part(const struct counter *counter, const struct counter_part *part)
{
	json_object *entry = json_object_new_object();
	if (part->failure) {
		AUTO_FREE char *why = explain_absence(counter, part->failure);
		json_set_string(entry, "missing", why);
	} else {
		json_set_int(entry, "count", part->counted.count);
		json_set_int(entry, "enabled_ns", part->counted.enabled_ns);
		json_set_int(entry, "running_ns", part->counted.running_ns);
	}
	return entry;
}

static json_object *describe_counter(const struct counter *counter, const struct usage *usage)
{
	bool failed = counter_failure(counter);
	int64_t accounted = count_from_usage(&counter->event, usage);
	bool is_accounted = accounted >= 0 && (failed || counter->user_only);
	json_object *entry = is_accounted || counter->parts[0].kind
				     ? json_object_new_object()
				     : describe_part(counter, &counter->parts[0]);
	if (is_accounted) {
		json_set_int(entry, "count", accounted);
		json_set_bool(entry, "from_rusage", true);
	} else if (!failed) {
		json_set_bool(entry, "user_only", counter->user_only);
	}
	for (size_t i = 0; i < counter->part_count && counter->parts[i].kind; i++)
		json_set(json_ensure_object(entry, "cores"), counter->parts[i].kind->name,
			 describe_part(counter, &counter->parts[i]));
	return entry;
}

static bool append_execution(const struct counting *counting, const struct usage *usage,
			     struct error *error)
{
	const char *path = counting->capture;
	AUTO_JSON json_object *line = json_object_new_object();
	json_set_string(line, "schema", READS_SCHEMA);
	json_set_int(line, "wall_ns", counting->wall_ns);
	json_set_int(line, "cpu_ns", usage->user_ns + usage->system_ns);
	for (size_t i = 0; i < counting->count; i++)
		json_set(json_ensure_object(line, "events"), counting->counters[i].event.name,
			 describe_counter(&counting->counters[i], usage));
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

static bool name_counters(struct counting *counting, const char *list)
{
	AUTO_FREE char *copy = xstrdup(list);
	for (char *rest = copy, *name; (name = strsep(&rest, ",")); counting->count++)
		if (counting->count == EVENT_LIMIT ||
		    !event_find(name, &counting->counters[counting->count].event, NULL))
			return false;
	return true;
}

static bool read_option(struct counting *counting, int letter, const char *value)
{
	switch (letter) {
	case 'o':
		counting->capture = value;
		return true;
	case 'e':
		return name_counters(counting, value);
	case 'k':
		counting->request.with_kernel = true;
		return true;
	case 'l':
		return load_window_open(&counting->meter.window, value, NULL);
	case 'a':
		return (counting->attach_pid = (int)strtol(value, NULL, 10)) > 0;
	default:
		return false;
	}
}

static bool read_options(struct counting *counting, int argc, char **argv)
{
	static const struct option options[] = {
		{ "capture", required_argument, NULL, 'o' },
		{ "events", required_argument, NULL, 'e' },
		{ "kernel", no_argument, NULL, 'k' },
		{ "load-window", required_argument, NULL, 'l' },
		{ "attach", required_argument, NULL, 'a' },
		{ NULL },
	};
	for (int letter; (letter = getopt_long(argc, argv, "+", options, NULL)) != -1;)
		if (!read_option(counting, letter, optarg))
			return false;
	return counting->capture && counting->count && (optind < argc) == !counting->attach_pid;
}

static int open_counters(void *context, const struct thread_id *threads, size_t count)
{
	struct counting *counting = context;
	counting->request.threads = threads;
	counting->request.thread_count = count;
	for (size_t i = 0; i < counting->count; i++)
		counter_open(&counting->counters[i], &counting->request);
	return 0;
}

static void begin_counting(struct counting *counting)
{
	counting->began_ns = clock_monotonic_ns();
	for (size_t i = 0; i < counting->count; i++)
		counter_begin(&counting->counters[i]);
}

static void end_counting(struct counting *counting)
{
	counting->wall_ns = clock_monotonic_ns() - counting->began_ns;
	for (size_t i = 0; i < counting->count; i++)
		counter_end(&counting->counters[i]);
}

static void count_until_end(struct counting *counting, struct supervised *target)
{
	struct usage_meter *meter = &counting->meter;
	do {
		while (usage_meter_step(meter, target))
			(meter->phase == LOAD_RUNNING ? begin_counting : end_counting)(counting);
		load_window_acknowledge(&meter->window, meter->phase);
		supervise_release(target);
		if (meter->window.times)
			load_window_wait(&meter->window, target->event_fd);
	} while (!supervise_wait(target, meter->window.times   ? 0
					 : target->is_attached ? 10 * NS_PER_MS
							       : -1));
	if (meter->phase == LOAD_RUNNING)
		end_counting(counting);
}

int main(int argc, char **argv)
{
	static struct counting counting;
	if (!read_options(&counting, argc, argv)) {
		fputs("profrun-counters is run by its lane: use `profrun -l counters`\n", stderr);
		return 2;
	}
	struct supervised target;
	counting.request.kinds = counting.kinds;
	counting.request.kind_count = cores_list(PMU_FOLDER, counting.kinds);
	counting.request.from_exec = !counting.attach_pid;
	load_window_hold(&counting.meter.window);
	usage_meter_start(&counting.meter, &target, counting.attach_pid, argv + optind);
	supervise_watch_threads(&target, open_counters, &counting);
	count_until_end(&counting, &target);
	struct usage usage = usage_meter_read(&counting.meter, &target);
	struct error error = { 0 };
	if (counting.meter.phase != LOAD_AWAITED && !append_execution(&counting, &usage, &error))
		fprintf(stderr, "profrun: %s\n", error.message);
	supervise_exit(&target);
}
