/* profrun-sampler OPTION... -- COMMAND...: runs the command, appends its samples to a capture, and
 * ends as the command did. The perf lane has checked the options. */
#include <getopt.h>
#include <inttypes.h>

#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/supervise/usage.h"
#include "plugins/perf/sampler/recording.h"

struct order {
	struct sampler_settings settings;
	const char *capture, *tally;
	int64_t phase_ns; /* how far the clock has run when the workload starts */
	char **command;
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
		settings->switches |= letter == 'w';
		return letter != '?';
	}
}

static bool read_order(struct order *order, int argc, char **argv)
{
	static const struct option options[] = {
		{ "capture", required_argument, NULL, 'o' },
		{ "tally", required_argument, NULL, 'y' },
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
	       settings->stack_bytes && optind < argc;
}

/* The samples of all executions so far, by which the lane decides on another. After a failure
 * none would help. */
static bool update_tally(const char *path, const struct recording *recording, struct error *error)
{
	AUTO_TEXT struct text before = { 0 };
	file_read(path, 64, &before, NULL);
	int64_t total = recording->execution.failure
				? INT64_MAX
				: strtoll(text_string(&before), NULL, 10) + recording->samples;
	AUTO_FREE char *after = xasprintf("%" PRId64 "\n", total);
	return file_write(path, after, strlen(after), error);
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
	struct supervised child;
	struct recording *recording = recording_new(&order.settings);
	struct capture_execution *execution = &recording->execution;
	watch_start(&child, order.command, advance_clock, &order);
	sampler_watch(recording->sampler, &child);
	supervise_release(&child);
	while (!sampler_poll(recording->sampler, &child, -1))
		continue;
	sampler_stop(recording->sampler);

	struct usage usage = watch_usage();
	execution->user_ns = usage.user_ns;
	execution->system_ns = usage.system_ns;
	recording_finish(recording);
	struct error error = { 0 };
	if (!capture_append(order.capture, execution, &error) ||
	    (order.tally && !update_tally(order.tally, recording, &error)))
		fprintf(stderr, "profrun: %s\n", error.message);
	supervise_exit(&child);
}
