#include "plugins/causal/results.h"

#include <math.h>
#include <string.h>

#include "lib/base/text.h"

#define RANKED_SPEEDUP 0.5
/* Coz spreads its experiments over twenty speed-ups, so those near the ranked one count too. */
#define RANKED_REACH 0.15
#define NOTABLE_GAIN 0.03
#define USELESS_REACH 0.5
/* One experiment has no spread of its own, so nothing shows whether it was a fluke. */
enum { FEWEST_FOR_ADVICE = 2 };

struct row {
	const struct causal_location *location;
	const char *label;
	struct causal_cell ranked;
	const struct causal_cell *curve;
	size_t curve_length, experiments;
};

struct ranking {
	struct row *rows;
	size_t count;
	double speedup;
};

/* How many bytes two names share at their ends. */
static size_t shared_ending(const char *a, const char *b)
{
	size_t in_a = strlen(a), in_b = strlen(b), shared = 0;
	while (shared < in_a && shared < in_b && a[in_a - 1 - shared] == b[in_b - 1 - shared])
		shared++;
	return shared;
}

static int compare_endings(const void *left, const void *right)
{
	const char *a = ((const struct row *)left)->location->name;
	const char *b = ((const struct row *)right)->location->name;
	size_t shared = shared_ending(a, b), in_a = strlen(a) - shared, in_b = strlen(b) - shared;
	return (in_a ? (unsigned char)a[in_a - 1] : 0) - (in_b ? (unsigned char)b[in_b - 1] : 0);
}

static bool names_a_line(const char *name)
{
	const char *colon = strrchr(name, ':');
	return colon && colon[1] && !colon[1 + strspn(colon + 1, "0123456789")];
}

/* BASENAME:LINE, with as many folders as it takes to tell two files apart. */
static void label_rows(struct row *rows, size_t count)
{
	qsort(rows, count, sizeof *rows, compare_endings);
	for (size_t i = 0; i < count; i++) {
		const char *name = rows[i].location->name;
		size_t before = i ? shared_ending(name, rows[i - 1].location->name) : 0;
		size_t after = i + 1 < count ? shared_ending(name, rows[i + 1].location->name) : 0;
		const char *slash =
			memrchr(name, '/', strlen(name) - (before > after ? before : after));
		rows[i].label = slash && names_a_line(name) ? slash + 1 : name;
	}
}

static int compare_gains(const void *left, const void *right)
{
	const struct row *a = left, *b = right;
	double first = isnan(a->ranked.gain) ? -INFINITY : a->ranked.gain;
	double second = isnan(b->ranked.gain) ? -INFINITY : b->ranked.gain;
	return first != second ? (first < second) - (first > second) : strcmp(a->label, b->label);
}

/* A profile with a single speed-up is ranked by that one. */
static double ranked_speedup(const struct causal_estimate *estimate)
{
	for (size_t i = 1; i < estimate->cell_count; i++)
		if (estimate->cells[i].speedup != estimate->cells[0].speedup)
			return RANKED_SPEEDUP;
	return estimate->cells[0].speedup;
}

/* A gain that could be anything would head the table by chance. */
static struct causal_cell ranked_cell(const struct causal_estimate *estimate, size_t location,
				      double speedup)
{
	struct causal_cell cell = causal_estimate_near(estimate, location, speedup, RANKED_REACH);
	if (cell.gain - cell.low > USELESS_REACH)
		cell.gain = cell.low = cell.high = NAN;
	return cell;
}

static struct ranking rank(const struct causal_profile *profile,
			   const struct causal_estimate *estimate)
{
	struct ranking ranking = { xcalloc(estimate->cell_count, sizeof(struct row)), 0,
				   ranked_speedup(estimate) };
	for (size_t i = 0; i < estimate->cell_count; i++) {
		const struct causal_cell *cell = &estimate->cells[i];
		if (i == 0 || cell->location != cell[-1].location)
			ranking.rows[ranking.count++] = (struct row){
				.location = &profile->locations[cell->location],
				.ranked = ranked_cell(estimate, cell->location, ranking.speedup),
				.curve = cell,
			};
		ranking.rows[ranking.count - 1].curve_length++;
		ranking.rows[ranking.count - 1].experiments += cell->experiments;
	}
	label_rows(ranking.rows, ranking.count);
	qsort(ranking.rows, ranking.count, sizeof *ranking.rows, compare_gains);
	return ranking;
}

/* Whether removing the line altogether clearly gains less than in proportion. */
static bool levels_off(const struct row *row)
{
	const struct causal_cell *last = &row->curve[row->curve_length - 1];
	return last->speedup == 1 && last->experiments >= FEWEST_FOR_ADVICE &&
	       row->ranked.speedup <= RANKED_SPEEDUP && last->high < row->ranked.low * 1.5;
}

static const char *advice(const struct row *row)
{
	const struct causal_cell *cell = &row->ranked;
	if (isnan(cell->gain))
		return cell->experiments ? "too noisy: measure longer"
					 : "not tried at this speed-up";
	if (cell->experiments < FEWEST_FOR_ADVICE)
		return "tried only once: measure longer";
	if (cell->low > 0 && cell->gain >= NOTABLE_GAIN)
		return levels_off(row) ? "speed it up; gain levels off" : "speed it up";
	if (cell->high < -NOTABLE_GAIN)
		return "leave it: faster is worse";
	if (cell->high < 2 * NOTABLE_GAIN)
		return cell->low > 0 ? "leave it: little gain" : "leave it: no gain";
	return "unclear: measure longer";
}

static void write_gains(profrun_job *job, const struct ranking *ranking, double all_samples)
{
	AUTO_FREE char *gain = xasprintf("gain_at_%.0f", ranking->speedup * 100);
	const struct profrun_column columns[] = {
		{ "location" },	      { gain, "ratio" }, { "low", "ratio" }, { "high", "ratio" },
		{ "share", "ratio" }, { "advice" },	 { "function" },     { NULL },
	};
	profrun_set *table = job->table(job, "gains", columns);
	AUTO_FREE char *title = xasprintf("gain if %.0f%% faster", ranking->speedup * 100);
	job->title(job, gain, title);
	job->title(job, "low", "at least");
	job->title(job, "high", "at most");
	for (size_t i = 0; i < ranking->count; i++) {
		const struct row *row = &ranking->rows[i];
		double samples = row->location->samples;
		const struct profrun_cell cells[] = {
			{ row->label },
			{ .number = row->ranked.gain },
			{ .number = row->ranked.low },
			{ .number = row->ranked.high },
			{ .number = samples > 0 ? samples / all_samples : NAN },
			{ advice(row) },
			{ row->location->function ? row->location->function : "" },
		};
		job->row(table, cells, COUNT_OF(cells));
	}
}

static void write_curves(profrun_job *job, const struct ranking *ranking)
{
	profrun_set *series = job->series(job, "speedup", "ratio", "ratio");
	job->axes(series, "speed-up of that code", "gain of the program");
	for (size_t i = 0; i < ranking->count; i++) {
		const struct row *row = &ranking->rows[i];
		job->point(series, row->label, 0, 0, NAN, NAN);
		for (size_t j = 0; j < row->curve_length; j++) {
			const struct causal_cell *cell = &row->curve[j];
			if (!isnan(cell->gain))
				job->point(series, row->label, cell->speedup, cell->gain, cell->low,
					   cell->high);
		}
	}
}

void causal_write_points(profrun_job *job, const struct causal_profile *profile, size_t measured)
{
	static const struct profrun_column columns[] = {
		{ "point" }, { "kind" }, { "visits", "count" }, { "measured" }, { NULL }
	};
	profrun_set *table = job->table(job, "points", columns);
	for (size_t i = 0; i < profile->point_count; i++) {
		const struct causal_point *point = &profile->points[i];
		const struct profrun_cell cells[] = {
			{ point->name },
			{ point->is_latency ? "latency" : "throughput" },
			{ .number = point->visits },
			{ i == measured ? "yes" : "no" },
		};
		job->row(table, cells, COUNT_OF(cells));
	}
}

/* Whether any line is known to be worth speeding up, or all that were ranked are known not to be.
 */
static bool is_conclusive(const struct ranking *ranking)
{
	size_t ranked = 0, ruled_out = 0;
	for (size_t i = 0; i < ranking->count; i++) {
		const struct causal_cell *cell = &ranking->rows[i].ranked;
		bool is_firm = cell->experiments >= FEWEST_FOR_ADVICE;
		if (is_firm && cell->low > 0)
			return true;
		ranked += cell->experiments > 0;
		ruled_out += is_firm && cell->high < 2 * NOTABLE_GAIN;
	}
	return ranked > 0 && ruled_out == ranked;
}

void causal_write_results(profrun_job *job, const struct causal_profile *profile, size_t point,
			  const struct causal_estimate *estimate)
{
	struct ranking ranking = rank(profile, estimate);
	const char *baseline = profile->points[point].is_latency ? "latency_ns" : "period_ns";
	job->metric(job, "experiments", (double)profile->experiment_count, "count",
		    PROFRUN_NEUTRAL);
	if (profile->period_ns > 0)
		job->metric(job, "disturbed_experiments", (double)estimate->disturbed_count,
			    "count", PROFRUN_NEUTRAL);
	job->metric(job, baseline, estimate->baseline_ns, "ns", PROFRUN_NEUTRAL);
	write_gains(job, &ranking, causal_profile_samples(profile));
	write_curves(job, &ranking);
	causal_write_points(job, profile, point);
	job->headline(job, "experiments");
	job->headline(job, baseline);
	job->headline(job, "gains");
	if (profile->point_count > 1)
		job->headline(job, "points");
	if (!is_conclusive(&ranking))
		job->caveat(job, "wide_intervals",
			    "no gain stands out from the noise, so the order of the table means "
			    "little. Raise 'duration', try fewer lines with 'sources' or "
			    "'granularity: function', and put a progress point where the work is "
			    "steady.");
	free(ranking.rows);
}
