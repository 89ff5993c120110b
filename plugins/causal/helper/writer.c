#include "plugins/causal/helper/writer.h"

#include <inttypes.h>

#include "lib/base/clock.h"

/* The viewer reads a whole number of requests in flight, but shows only ratios of them. */
enum { IN_FLIGHT_SCALE = 1000000 };

void writer_startup(FILE *file)
{
	fprintf(file, "startup\ttime=%" PRId64 "\n", clock_unix_ns());
	fflush(file);
}

static void write_reading(FILE *file, const struct causal_point *point,
			  const struct causal_reading *reading)
{
	if (point->is_latency)
		fprintf(file,
			"latency-point\tname=%s\tarrivals=%.0f\tdepartures=%.0f\tdifference=%.0f"
			"\tdifference-scale=%d\n",
			point->name, reading->arrivals, reading->visits,
			reading->in_flight * IN_FLIGHT_SCALE, IN_FLIGHT_SCALE);
	else
		fprintf(file, "throughput-point\tname=%s\tdelta=%.0f\n", point->name,
			reading->visits);
}

void writer_latest_experiment(FILE *file, const struct causal_profile *profile)
{
	const struct causal_experiment *experiment =
		&profile->experiments[profile->experiment_count - 1];
	fprintf(file,
		"experiment\tselected=%s\tspeedup=%g\tduration=%.0f\tselected-samples=%.0f"
		"\tdelay=%.0f\tspan=%.0f\tqueued=%.0f\tall-samples=%.0f",
		profile->locations[experiment->location].name,
		experiment->is_placebo ? 0 : experiment->speedup, experiment->duration_ns,
		experiment->samples, experiment->delay_ns, experiment->span_ns,
		experiment->queued_ns, experiment->all_samples);
	/* To Coz's viewer it is a baseline. */
	if (experiment->is_placebo)
		fprintf(file, "\tplacebo=%g", experiment->speedup);
	fputc('\n', file);
	for (size_t i = 0; i < experiment->reading_count; i++) {
		const struct causal_reading *reading =
			&profile->readings[experiment->first_reading + i];
		write_reading(file, &profile->points[reading->point], reading);
	}
	fflush(file);
}

void writer_runtime(FILE *file, const double *totals, int64_t period_ns, const char *aligned_point,
		    const char *debug_problem)
{
	fputs("runtime", file);
	for (size_t i = 0; i < CAUSAL_TOTAL_COUNT; i++)
		fprintf(file, "\t%s=%.0f", causal_total_keys[i], totals[i] > 0 ? totals[i] : 0);
	fprintf(file, "\tperiod=%" PRId64, period_ns);
	if (aligned_point)
		fprintf(file, "\taligned-point=%s", aligned_point);
	if (debug_problem)
		fprintf(file, "\tdebug-problem=%s", debug_problem);
	fputc('\n', file);
}

void writer_samples(FILE *file, const struct causal_location *location, uint64_t count)
{
	fprintf(file, "samples\tlocation=%s\tcount=%" PRIu64 "\tfunction=%s\n", location->name,
		count, location->function);
}
