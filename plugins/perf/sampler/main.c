/* profrun-sampler OPTION... -- COMMAND...: runs the command, appends its samples to a capture, and
 * ends as the command did. With --attach=PID there is no command. The perf lane has checked the
 * options. */
#include <getopt.h>
#include <inttypes.h>

#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/sampler/rate.h"
#include "lib/supervise/usage.h"
#include "plugins/perf/sampler/recording.h"

struct order {
	struct sampler_settings settings;
	const char *capture, *tally;
	int64_t phase_ns; /* how far the clock has run when the workload starts */
	int attach_pid;
	char **command;
	struct usage_meter meter;
};

static bool read_option(struct order *order, int letter, const char *value)
{
	struct sampler_settings *settings = &order->settings;
	int64_t number = value ? strtoll(value, NULL, 10) : 0;
	switch (letter) {
	case 'o':
		order->capture = value;
		return true;
	case 'y':
		order->tally = value;
		return true;
	case 'm':
		settings->copies_folder = value;
		return true;
	case 'K':
		settings->kernel_map_path = value;
		return true;
	case 'l':
		settings->window = &order->meter.window;
		return load_window_open(&order->meter.window, value, NULL);
	case 'a':
		return (order->attach_pid = (int)number) > 0;
	case 'e':
		return event_find(value, &settings->event, NULL);
	case 'f':
		return (settings->frequency = number) > 0;
	case 'p':
		return (settings->period = number) > 0;
	case 's':
		settings->stack_bytes =
			(number < STACK_BYTES_LIMIT ? number : STACK_BYTES_LIMIT) & ~7;
		return settings->stack_bytes > 0;
	case 'h':
		return (order->phase_ns = number) >= 0;
	default:
		settings->timers |= letter == 't';
		settings->kernel |= letter == 'k';
		settings->adapts |= letter == 'd';
		settings->switches |= letter == 'w';
		return letter != '?';
	}
}

static bool read_order(struct order *order, int argc, char **argv)
{
	static const struct option options[] = {
		{ "capture", required_argument, NULL, 'o' },
		{ "tally", required_argument, NULL, 'y' },
		{ "modules", required_argument, NULL, 'm' },
		{ "kernel-map", required_argument, NULL, 'K' },
		{ "load-window", required_argument, NULL, 'l' },
		{ "attach", required_argument, NULL, 'a' },
		{ "adapt", no_argument, NULL, 'd' },
		{ "event", required_argument, NULL, 'e' },
		{ "frequency", required_argument, NULL, 'f' },
		{ "period", required_argument, NULL, 'p' },
		{ "stack-bytes", required_argument, NULL, 's' },
		{ "phase-ns", required_argument, NULL, 'h' },
		{ "timer", no_argument, NULL, 't' },
		{ "kernel", no_argument, NULL, 'k' },
		{ "switches", no_argument, NULL, 'w' },
		{ NULL },
	};
	struct sampler_settings *settings = &order->settings;
	for (int letter; (letter = getopt_long(argc, argv, "+", options, NULL)) != -1;)
		if (!read_option(order, letter, optarg))
			return false;
	order->command = argv + optind;
	return order->capture && settings->event.name[0] && settings->frequency &&
	       settings->stack_bytes && (optind < argc) == !order->attach_pid;
}

/* What the executions so far have found. The lane reads the first number, to decide on another. */
struct tally {
	int64_t samples; /* as many as the usual rate would have given */
	bool has_short_tasks;
};

static struct tally read_tally(const char *path)
{
	AUTO_TEXT struct text text = { 0 };
	char *rest;
	if (!path || !file_read(path, 64, &text, NULL))
		return (struct tally){ 0 };
	int64_t samples = strtoll(text_string(&text), &rest, 10);
	return (struct tally){ samples, strtol(rest, NULL, 10) };
}

static bool write_tally(const char *path, struct tally tally, const struct recording *recording,
			struct error *error)
{
	const struct capture_execution *execution = &recording->builder.execution;
	int64_t period = recording->sampler->settings.period, samples = recording->samples;
	if (period && recording->weight / period < samples)
		samples = (recording->weight + period / 2) / period;
	bool has_short_tasks =
		execution->ended_tasks * SHORT_TASK_PERIODS * period > recording->weight;
	/* After a failure, no further execution would help. */
	AUTO_FREE char *text = xasprintf("%" PRId64 " %d\n",
					 execution->failure ? INT64_MAX : tally.samples + samples,
					 has_short_tasks);
	return file_write(path, text, strlen(text), error);
}

/* Otherwise every execution of a short workload would be sampled at the same few moments. */
static void advance_clock(void *context)
{
	const struct order *order = context;
	int64_t until = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) + order->phase_ns;
	while (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) < until)
		continue;
}

int main(int argc, char **argv)
{
	struct order order = { 0 };
	if (!read_order(&order, argc, argv)) {
		fputs("profrun-sampler is run by the perf lane: use `profrun -l perf`\n", stderr);
		return 2;
	}
	struct tally tally = read_tally(order.tally);
	order.settings.expects_short_tasks = tally.has_short_tasks;
	order.settings.kernel_stacks = true;
	order.meter.in_child = advance_clock;
	order.meter.context = &order;

	struct supervised target;
	struct recording *recording = recording_new(&order.settings);
	usage_meter_start(&order.meter, &target, order.attach_pid, order.command);
	sampler_watch(recording->sampler, &target);
	supervise_release(&target);
	do
		usage_meter_step(&order.meter, &target);
	while (!sampler_poll(recording->sampler, &target, -1));
	struct usage usage = usage_meter_read(&order.meter, &target);
	sampler_stop(recording->sampler);

	struct capture_execution *execution = &recording->builder.execution;
	execution->user_ns = usage.user_ns;
	execution->system_ns = usage.system_ns;
	recording_finish(recording);
	struct error error = { 0 };
	if (!capture_append(order.capture, execution, &error) ||
	    (order.tally && !write_tally(order.tally, tally, recording, &error)))
		fprintf(stderr, "profrun: %s\n", error.message);
	sampler_free(recording->sampler);
	supervise_exit(&target);
}
