/* memory-supervisor [OPTION...] -- COMMAND: runs the command, in which the tracer is preloaded, and
 * has its trace analysed meanwhile. It exits as the command did. */
#include <getopt.h>
#include <malloc.h>
#include <profrun/mark.h>

#include "lib/base/clock.h"
#include "lib/base/list.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/supervise/supervise.h"
#include "plugins/memory/supervisor/analysis.h"
#include "plugins/memory/supervisor/chunks.h"
#include "plugins/memory/supervisor/flight.h"

#define ENDING_NS (5 * NS_PER_MS)
#define ENDING_PAUSE_NS (200 * NS_PER_US)
enum { OWN_FAILURE = 125 };

struct options {
	struct ring_settings ring;
	struct tracer_settings settings;
	size_t flight_capacity; /* 0 for no flight recorder */
	enum flight_policy flight_policy;
	struct strlist analysis;
	char **command;
};

struct live_analysis {
	struct analysis *analysis;
	struct error error;
};

static _Noreturn void fail(const char *message)
{
	fprintf(stderr, "memory-supervisor: %s\n", message);
	_exit(OWN_FAILURE);
}

static int64_t number_argument(const char *name, int64_t least, int64_t most)
{
	int64_t value;
	if (!units_parse_int(optarg, &value, NULL) || value < least || value > most)
		fail(xasprintf("--%s takes a number from %lld to %lld", name, (long long)least,
			       (long long)most));
	return value;
}

static enum flight_policy policy_argument(void)
{
	for (enum flight_policy policy = 0; policy < FLIGHT_POLICIES; policy++) {
		if (str_equal(optarg, flight_policy_names[policy]))
			return policy;
	}
	fail("--flight-policy takes overwrite_oldest or stop_when_full");
}

static struct options parse_options(int argc, char **argv)
{
	static const struct option known[] = { { "analysis", required_argument, NULL, 'a' },
					       { "flight-capacity", required_argument, NULL, 'c' },
					       { "flight-policy", required_argument, NULL, 'f' },
					       { "max-depth", required_argument, NULL, 'd' },
					       { "max-threads", required_argument, NULL, 't' },
					       { "portable", no_argument, NULL, 'p' },
					       { "sample", required_argument, NULL, 's' },
					       { "stop-signal", required_argument, NULL, 'k' },
					       { "verify", no_argument, NULL, 'v' },
					       { NULL } };
	struct options options = { { .writers = 4096, .lane_bytes = sizeof(struct tracer_shared) },
				   { .max_depth = 256 } };
	for (int letter, i = 0; (letter = getopt_long(argc, argv, "+", known, &i)) != -1;) {
		if (letter == 'a')
			strlist_add(&options.analysis, optarg);
		else if (letter == 'c')
			options.flight_capacity =
				number_argument(known[i].name, FLIGHT_LEAST_CAPACITY, INT64_MAX);
		else if (letter == 'f')
			options.flight_policy = policy_argument();
		else if (letter == 'd')
			options.settings.max_depth =
				number_argument(known[i].name, 8, TRACER_MAX_DEPTH);
		else if (letter == 't')
			options.ring.writers = number_argument(known[i].name, 1, RING_MAX_WRITERS);
		else if (letter == 'p')
			options.settings.portable = true;
		else if (letter == 's')
			options.settings.sample_bytes =
				number_argument(known[i].name, 1, INT64_MAX);
		else if (letter == 'k')
			options.settings.stop_signal = (int)number_argument(known[i].name, 1, NSIG);
		else if (letter == 'v')
			options.settings.verify = true;
		else
			_exit(OWN_FAILURE);
	}
	options.command = argv + optind;
	if (!options.command[0])
		fail("no command was given; this program is started by profrun's memory lane");
#ifndef __x86_64__
	options.settings.portable = true;
#endif
	/* Both need the analyser to know every live block while the workload runs. */
	options.settings.inspects = !options.flight_capacity && !options.settings.sample_bytes;
	options.settings.records_mappings = !options.flight_capacity;
	options.ring.use_tsc = !options.settings.portable;
	return options;
}

static void prepare_child(void *context)
{
	const struct segment *segment = context;
	setenv(RING_VARIABLE, xasprintf("%d", segment->id), 1);
	setenv(PROFRUN_MARK_VARIABLE, "1", 1);
}

static void analyse(void *context, const struct trace_chunk *chunk, const void *payload)
{
	struct live_analysis *live = context;
	if (!live->error.message)
		analysis_feed(live->analysis, chunk, payload, &live->error);
}

/* The first process ends soon after it has been let go at its exit, and nothing would wake the
 * supervisor. */
static void follow(struct supervised *child, struct inspector *inspector, struct coverage *coverage,
		   const struct live_analysis *live)
{
	for (int64_t pause = 0, ending_until = 0;
	     !live->error.message && !supervise_wait(child, 0);) {
		pause = drain_pause_ns(drain_round(inspector->drain), pause);
		coverage_launches(coverage, false);
		if (inspector_step(inspector))
			ending_until = clock_monotonic_ns() + ENDING_NS;
		segment_sleep(inspector->segment, pause && clock_monotonic_ns() < ending_until
							  ? ENDING_PAUSE_NS
							  : pause);
	}
}

static void trace(const struct options *options, const struct segment *segment,
		  struct supervised *child, struct live_analysis *live)
{
	struct trace_header header = chunks_header(segment);
	live->analysis = analysis_open(strlist_words(&options->analysis), &header, &live->error);
	if (!live->analysis)
		return;
	struct feed feed = { analyse, live };
	feed_put(&feed, (struct trace_chunk){ TRACE_CHUNK_SETTINGS, sizeof(struct trace_settings) },
		 &(struct trace_settings){ options->settings.sample_bytes,
					   (uint64_t)segment->created.ns,
					   options->settings.records_mappings });
	struct flight *flight = options->flight_capacity ? flight_new(options->flight_capacity,
								      options->flight_policy, feed)
							 : NULL;
	struct coverage *coverage = coverage_new(segment, child->pid, options->command[0]);
	struct inspector inspector = { segment, options->settings, live->analysis, feed,
				       child->pid };
	struct chunk_maker maker = { flight ? flight_input(flight) : feed, coverage, &inspector };
	struct drain *drain = inspector.drain = drain_new(segment, chunks_client(&maker));
	follow(child, &inspector, coverage, live);
	if (!drain_finish(drain))
		coverage_damage(coverage);
	coverage_launches(coverage, true);
	if (flight)
		flight_finish(flight);
	inspector_finish(&inspector);
	coverage_report(coverage, &options->settings, &feed);
	feed_put(&feed, (struct trace_chunk){ TRACE_CHUNK_FINISH }, NULL);
	if (!live->error.message)
		analysis_finish(live->analysis, &live->error);
	drain_free(drain);
	coverage_free(coverage);
	analysis_free(live->analysis);
}

/* Each snapshot and search makes its tables anew, and fresh pages would cost more than the work. */
static void keep_freed_memory(void)
{
	mallopt(M_MMAP_THRESHOLD, 4 << 20);
	mallopt(M_TRIM_THRESHOLD, 32 << 20);
}

int main(int argc, char **argv)
{
	struct options options = parse_options(argc, argv);
	struct segment segment;
	struct supervised child;
	struct live_analysis live = { 0 };
	if (!segment_create(&segment, options.ring, &live.error) ||
	    !supervise_start(&child, options.command, prepare_child, &segment, &live.error))
		fail(live.error.message);
	struct tracer_shared *shared = ring_lane_bytes(segment.ring, &segment.settings);
	shared->settings = options.settings;
	supervise_release(&child);
	keep_freed_memory();
	segment_calibrate(&segment);

	trace(&options, &segment, &child, &live);
	segment_close(&segment);
	if (live.error.message)
		fprintf(stderr, "memory-supervisor: %s\n", live.error.message);
	supervise_exit(&child);
}
