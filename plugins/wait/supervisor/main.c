/* profrun-wait OPTION... -- COMMAND...: runs the command, logs how its threads spend their time,
 * and ends as the command did. With --attach=PID it watches that process instead. The wait lane has
 * checked the options. */
#include <getopt.h>

#include "lib/base/file.h"
#include "lib/supervise/usage.h"
#include "plugins/wait/supervisor/follower.h"

struct order {
	struct follower_settings settings;
	const char *log, *intervals;
	int attach_pid;
};

static bool read_order(struct order *order, int argc, char **argv)
{
	static const struct option options[] = {
		{ "log", required_argument, NULL, 'l' },
		{ "intervals", required_argument, NULL, 'i' },
		{ "modules", required_argument, NULL, 'm' },
		{ "tick-ns", required_argument, NULL, 't' },
		{ "frequency", required_argument, NULL, 'f' },
		{ "switches", required_argument, NULL, 's' },
		{ "attach", required_argument, NULL, 'p' },
		{ "events", no_argument, NULL, 'e' },
		{ NULL },
	};
	struct follower_settings *settings = &order->settings;
	for (int letter; (letter = getopt_long(argc, argv, "+", options, NULL)) != -1;) {
		int64_t number = optarg ? strtoll(optarg, NULL, 10) : 0;
		if (letter == 'l')
			order->log = optarg;
		else if (letter == 'i')
			order->intervals = optarg;
		else if (letter == 'm')
			settings->modules = optarg;
		else if (letter == 't')
			settings->tick_ns = number;
		else if (letter == 'f')
			settings->frequency = number;
		else if (letter == 's')
			settings->switches = str_equal(optarg, "always")  ? SWITCHES_ALWAYS
					     : str_equal(optarg, "never") ? SWITCHES_NEVER
									  : SWITCHES_AUTO;
		else if (letter == 'p')
			order->attach_pid = number;
		else if (letter == '?')
			return false;
		settings->has_events |= letter == 'e';
	}
	return order->log && order->intervals && settings->tick_ns > 0 && settings->frequency > 0 &&
	       (optind < argc || order->attach_pid);
}

int main(int argc, char **argv)
{
	struct order order = { 0 };
	if (!read_order(&order, argc, argv)) {
		fputs("profrun-wait is run by the wait lane: use `profrun -l wait`\n", stderr);
		return 2;
	}
	FILE *intervals = fopen(order.intervals, "we");
	if (!intervals) {
		perror(order.intervals);
		return 2;
	}
	struct supervised target;
	struct follower *follower = follower_new(&order.settings, intervals);
	struct usage_meter meter = { 0 };
	usage_meter_start(&meter, &target, order.attach_pid, argv + optind);
	follower_follow(follower, &target);

	struct error error = { 0 };
	if (!file_close(intervals, order.intervals, &error) ||
	    !log_write(&follower->model.recorder.log, order.log, &error))
		fprintf(stderr, "profrun: %s\n", error.message);
	follower_free(follower);
	supervise_exit(&target);
}
