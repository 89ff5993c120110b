#include "core/run/steadiness.h"

#include <math.h>
#include <string.h>

#include "lib/base/units.h"
#include "lib/stats/describe.h"
#include "lib/stats/rank.h"

enum { FEWEST_TIMES = 5 };
#define OUTLIER_DEVIATIONS 10 /* median absolute ones */
#define OUTLIER_FACTOR 1.5
#define OUTLIER_SHARE 0.05 /* of the runs: a long series always has a few */
#define DRIFT_FACTOR 1.1
#define DRIFT_ERROR_RATE 0.01

struct typical {
	double median, limit; /* a time past the limit is far from the rest */
};

static struct typical typical_of(const double *times, size_t count)
{
	AUTO_FREE double *copy = xcalloc(count, sizeof *copy);
	memcpy(copy, times, count * sizeof *copy);
	double median = stats_median(copy, count);
	for (size_t i = 0; i < count; i++)
		copy[i] = fabs(copy[i] - median);
	return (struct typical){ median,
				 fmax(median * OUTLIER_FACTOR,
				      median + OUTLIER_DEVIATIONS * stats_median(copy, count)) };
}

static void check_outliers(struct record *record, const double *times, size_t count)
{
	struct typical typical = typical_of(times, count);
	size_t outliers = 0;
	for (size_t i = 1; i < count; i++)
		outliers += times[i] > typical.limit;
	if (times[0] > typical.limit && (double)outliers < OUTLIER_SHARE * (double)count)
		caveat_add(&record->caveats, "slow_first_run",
			   "The first timed run took %s, against a median of %s: a cache was "
			   "probably still cold. Raise `warmup`, or empty the cache in "
			   "`prepare` to measure cold runs.",
			   units_format(times[0], "ns").text,
			   units_format(typical.median, "ns").text);
	else if ((double)outliers >= OUTLIER_SHARE * (double)count)
		caveat_add(&record->caveats, "outliers",
			   "Some runs took far longer than the rest, probably because other "
			   "work got in their way. Trust the median and not the mean, or use "
			   "a quieter host.");
}

/* Reorders the times. */
static void check_drift(struct record *record, double *times, size_t count)
{
	size_t half = count / 2;
	for (size_t i = 0; i < count; i++)
		times[i] = log(times[i]);
	double *late = times + count - half;
	double change = stats_median(late, half) - stats_median(times, half);
	if (fabs(change) > log(DRIFT_FACTOR) &&
	    stats_rank_sum(times, half, late, half, DRIFT_ERROR_RATE).p <= DRIFT_ERROR_RATE)
		caveat_add(&record->caveats, "drift",
			   "The later runs were more than a tenth %s than the earlier ones: "
			   "the host changed, or each run leaves something behind. Undo that "
			   "in `reset`, or raise `warmup`. Paired ratios allow for drift.",
			   change > 0 ? "slower" : "faster");
}

void steadiness_add_caveats(struct record *record)
{

	if (record->executions.count < FEWEST_TIMES)
		return;
	AUTO_FREE double *times = xcalloc(record->executions.count, sizeof *times);
	size_t count = 0;
	EACH(execution, record->executions) {
		double wall = execution->wall_ns;
		if (execution->failed || !(wall > 0))
			return;
		times[count++] = wall;
	}
	check_outliers(record, times, count);
	check_drift(record, times, count);
}
