/* A causal profile: the experiments of one or more runs, as Coz's formats hold them. */
#ifndef PLUGINS_CAUSAL_PROFILE_H
#define PLUGINS_CAUSAL_PROFILE_H

#include <stdint.h>

#include "lib/base/error.h"

#define CAUSAL_NONE SIZE_MAX
#define CAUSAL_WHOLE_RUN "whole run" /* the point of a program that has none */

struct causal_location {
	char *name; /* PATH:LINE, or a function's */
	char *function; /* may be NULL */
	double samples;
};

struct causal_point {
	char *name;
	bool is_latency;
	double visits; /* in all experiments */
};

/* What one point saw during one experiment. A latency point is visited when a request leaves. */
struct causal_reading {
	size_t point;
	double visits, arrivals;
	double in_flight; /* the mean number of requests */
};

struct causal_experiment {
	size_t location, run;
	double speedup; /* 0 for a baseline */
	bool is_placebo; /* it paused every thread, so it should show no gain */
	double duration_ns, delay_ns; /* of the measured part; their sum is its real time */
	double span_ns; /* the real time for which the speed-up was on, settling included */
	double queued_ns; /* that threads waited for a CPU, in the measured part */
	double samples, all_samples; /* on the location and anywhere, in the measured part */
	size_t first_reading, reading_count;
};

/* Summed over the runs. All but the first are additions to Coz's `runtime` record. */
enum causal_total {
	CAUSAL_TIME,
	CAUSAL_PROCESSES,
	CAUSAL_POINTS,
	CAUSAL_REFUSED_POINTS,
	CAUSAL_VISITS,
	CAUSAL_SAMPLES,
	CAUSAL_UNPLACED_SAMPLES,
	CAUSAL_TIMER_THREADS,
	CAUSAL_DESCRIBED_SITES, /* code addresses in the chosen binaries, with debug information */
	CAUSAL_UNDESCRIBED_SITES,
	CAUSAL_CPU_NS,
	CAUSAL_RUNNING_NS,
	CAUSAL_QUEUED_NS,
	CAUSAL_UNEXPLAINED_NS,
	CAUSAL_HANDOVERS,
	CAUSAL_TOTAL_COUNT
};
extern const char *const causal_total_keys[CAUSAL_TOTAL_COUNT];

/* Starts zeroed. */
struct causal_profile {
	struct causal_location *locations;
	struct causal_point *points;
	struct causal_experiment *experiments;
	struct causal_reading *readings;
	size_t location_count, point_count, experiment_count, reading_count, run_count;
	double totals[CAUSAL_TOTAL_COUNT];
	double period_ns; /* of sampling; 0 unless profrun wrote the file */
	char *aligned_point; /* the one at whose visits experiments began and ended, or NULL */
	char *debug_problem; /* why some debug information could not be read, or NULL */
	size_t wrapped_count; /* of experiments that were left out for a negative duration */
	size_t cut_line; /* the number of a last line that was left out as incomplete, or 0 */
	struct location_entry *location_index;
};

void causal_profile_free(struct causal_profile *profile);
#define AUTO_CAUSAL_PROFILE CLEANUP(causal_profile_free)

/* Both add it if it is new. */
size_t causal_profile_location(struct causal_profile *profile, const char *name);
size_t causal_profile_point(struct causal_profile *profile, const char *name, bool is_latency);
void causal_profile_add_experiment(struct causal_profile *profile, struct causal_experiment added);
/* To the latest experiment. */
void causal_profile_add_reading(struct causal_profile *profile, struct causal_reading added);

/* The point of that name; for NULL the aligned or else the most visited one. May be CAUSAL_NONE. */
size_t causal_profile_find_point(const struct causal_profile *profile, const char *name);
double causal_profile_samples(const struct causal_profile *profile);

/* Whether `typed` is the whole name or what follows a '/' in it, as "main.c:12" may be. */
bool causal_name_matches(const char *name, const char *typed);

#endif
