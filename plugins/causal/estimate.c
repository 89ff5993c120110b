#include "plugins/causal/estimate.h"

#include <math.h>

#include "lib/base/text.h"
#include "lib/stats/describe.h"

/* How many experiments of its own the variance of all cells counts as, in a cell. */
#define BORROWED_FREEDOM 4.0
/* The method's own error, which no repetition shrinks: delays come in whole samples, and pauses
 * leave caches cold. It joins the statistical error in quadrature. */
#define ALLOWANCE 0.02
#define TIMER_ALLOWANCE 0.04
#define LEAST_EXPECTED_SAMPLES 10.0
#define LEAST_ACTIVITY 0.8
#define HARMLESS_QUEUEING 0.05
#define CLEAR_STANDARD_ERRORS 4.0 /* high, because every cell is tested */

/* What an experiment spent on the point: time between visits, or time of requests in flight. */
struct spending {
	double cost_ns, units, duration_ns, visits, all_samples;
};

/* An experiment with a speed-up, beside its baselines. */
struct outcome {
	const struct causal_experiment *experiment;
	size_t baselines[2]; /* the same twice if there is one */
	double plain_cost_ns, plain_duration_ns; /* what the baselines predict for its work */
	double saved_ns;
	double plain_samples; /* anywhere, by the lighter baseline, since a phase may end */
	double exposure_ns; /* plain_cost_ns, corrected for phases */
	double ceiling; /* the line's CPU time, at most, over the time of the runs */
};

struct fit {
	double gain, count, exposure_ns, mean_cost_ns;
	double squares; /* of the residuals, in units of mean_cost_ns */
	double sharing; /* how much the variance grows because baselines are shared */
};

double causal_student(size_t freedom)
{
	static const double few[] = { NAN, 12.706, 4.303, 3.182, 2.776 };
	if (freedom < COUNT_OF(few))
		return few[freedom];
	double x = 1 / (double)freedom; /* the Cornish-Fisher expansion */
	return 1.959964 + x * (2.372271 + x * (2.822499 + x * (2.555850 + x * 1.589534)));
}

/* The mean number of threads that were waiting for a CPU. */
static double queueing(const struct causal_experiment *experiment)
{
	double real = experiment->duration_ns + experiment->delay_ns;
	return real > 0 ? experiment->queued_ns / real : 0;
}

/* Far above that of the calmer baselines. It does not look at results, so it cannot favour any. */
static double queueing_limit(const struct causal_profile *profile)
{
	AUTO_FREE double *values = xcalloc(profile->experiment_count + 1, sizeof *values);
	size_t count = 0;
	for (size_t i = 0; i < profile->experiment_count; i++)
		if (profile->experiments[i].speedup == 0)
			values[count++] = queueing(&profile->experiments[i]);
	stats_sort(values, count);
	return 3 * values[count / 4] + HARMLESS_QUEUEING;
}

static bool spending_of(const struct causal_profile *profile, size_t number, size_t point,
			struct spending *spending)
{
	const struct causal_experiment *experiment = &profile->experiments[number];
	for (size_t i = 0; i < experiment->reading_count; i++) {
		const struct causal_reading *reading =
			&profile->readings[experiment->first_reading + i];
		if (reading->point != point)
			continue;
		*spending = (struct spending){ experiment->duration_ns, reading->visits,
					       experiment->duration_ns, reading->visits,
					       experiment->all_samples };
		if (profile->points[point].is_latency) { /* Little's law */
			spending->cost_ns *= reading->in_flight;
			spending->units = (reading->arrivals + reading->visits) / 2;
		}
		return true;
	}
	return false;
}

static void add_spending(struct spending *sum, struct spending more)
{
	sum->cost_ns += more.cost_ns;
	sum->units += more.units;
	sum->duration_ns += more.duration_ns;
	sum->visits += more.visits;
}

struct baseline {
	size_t experiment, run;
	struct spending spending;
};

struct baselines {
	struct baseline *items;
	size_t count;
};

static struct baselines find_baselines(const struct causal_profile *profile, size_t point,
				       double limit)
{
	struct baselines found = { 0 };
	for (size_t i = 0; i < profile->experiment_count; i++) {
		struct baseline baseline = { i, profile->experiments[i].run };
		if (profile->experiments[i].speedup == 0 &&
		    queueing(&profile->experiments[i]) <= limit &&
		    spending_of(profile, i, point, &baseline.spending) &&
		    baseline.spending.visits > 0 && baseline.spending.duration_ns > 0)
			*ARRAY_ADD(found.items, found.count) = baseline;
	}
	return found;
}

/* `next` is the first baseline after the experiment. One from its own run goes before others. */
static void pick_neighbours(const struct baselines *baselines, size_t next, size_t run,
			    size_t picked[2])
{
	picked[0] = next ? next - 1 : next;
	picked[1] = next < baselines->count ? next : picked[0];
	bool first_is_own = baselines->items[picked[0]].run == run;
	if (first_is_own != (baselines->items[picked[1]].run == run))
		picked[first_is_own] = picked[!first_is_own];
}

/* By how much it made the run longer. */
static double time_added(const struct outcome *outcome)
{
	double real = outcome->experiment->duration_ns + outcome->experiment->delay_ns;
	return real > 0 ? fmax(1 - outcome->plain_duration_ns / real, -1) *
				  outcome->experiment->span_ns
			: 0;
}

static void find_outcomes(struct causal_estimate *estimate, const struct causal_profile *profile,
			  size_t point, const struct baselines *baselines)
{
	for (size_t i = 0, next = 0; i < profile->experiment_count; i++) {
		struct outcome outcome = { &profile->experiments[i] };
		struct spending own, plain = { 0 };
		bool disturbed = queueing(outcome.experiment) > estimate->queueing_limit;
		estimate->disturbed_count += disturbed;
		if (outcome.experiment->speedup == 0 && !disturbed) {
			outcome.plain_duration_ns = outcome.experiment->duration_ns;
			estimate->plain_runtime_ns -= time_added(&outcome);
			continue;
		}
		if (!spending_of(profile, i, point, &own))
			continue;
		while (next < baselines->count && baselines->items[next].experiment < i)
			next++;
		pick_neighbours(baselines, next, outcome.experiment->run, outcome.baselines);
		struct spending before = baselines->items[outcome.baselines[0]].spending;
		struct spending after = baselines->items[outcome.baselines[1]].spending;
		add_spending(&plain, before);
		add_spending(&plain, after);
		outcome.plain_cost_ns = plain.cost_ns / plain.units * own.units;
		outcome.plain_duration_ns = plain.duration_ns / plain.visits * own.visits;
		outcome.plain_samples = own.visits * fmin(before.all_samples / before.visits,
							  after.all_samples / after.visits);
		outcome.saved_ns = outcome.plain_cost_ns - own.cost_ns;
		outcome.exposure_ns = outcome.plain_cost_ns;
		estimate->plain_runtime_ns -= time_added(&outcome);
		if (!disturbed && outcome.plain_cost_ns > 0 && outcome.plain_duration_ns > 0)
			*ARRAY_ADD(estimate->outcomes, estimate->outcome_count) = outcome;
	}
}

static bool same_location(const struct outcome *a, const struct outcome *b)
{
	return a->experiment->location == b->experiment->location;
}

static size_t location_length(const struct causal_estimate *estimate, size_t first)
{
	size_t end = first;
	while (end < estimate->outcome_count &&
	       same_location(&estimate->outcomes[first], &estimate->outcomes[end]))
		end++;
	return end - first;
}

/* What a gain is a share of, over all runs: their time, or that of their requests. */
static double whole_cost_ns(const struct causal_estimate *estimate,
			    const struct causal_profile *profile, size_t point)
{
	if (!profile->points[point].is_latency)
		return estimate->plain_runtime_ns;
	if (profile->totals[CAUSAL_VISITS] == 0) /* Coz does not count them */
		return estimate->plain_runtime_ns * estimate->baseline_in_flight;
	double seen = 0;
	for (size_t i = 0; i < profile->point_count; i++)
		seen += profile->points[i].visits;
	double requests = profile->totals[CAUSAL_VISITS] * profile->points[point].visits / seen;
	return estimate->baseline_ns * requests;
}

/* How active a line was in its experiments, where 1 is as active as in the whole run. */
static double activity_of(const struct outcome *outcomes, size_t count, double ns_per_sample)
{
	double samples = 0, cost = 0;
	for (size_t i = 0; i < count; i++) {
		samples += outcomes[i].experiment->samples;
		cost += outcomes[i].plain_cost_ns;
	}
	return samples * ns_per_sample / cost;
}

/* Where an experiment holds few samples, the line's experiments share one correction. */
static void correct_for_phase(struct outcome *outcomes, size_t count, double ns_per_sample,
			      double least_activity)
{
	double activity = activity_of(outcomes, count, ns_per_sample), samples = 0;
	for (size_t i = 0; i < count; i++)
		samples += outcomes[i].experiment->samples;
	if (!isfinite(activity) ||
	    activity <= (samples < LEAST_EXPECTED_SAMPLES ? LEAST_ACTIVITY : least_activity))
		return;
	bool plenty = samples / (double)count >= LEAST_EXPECTED_SAMPLES;
	for (size_t i = 0; i < count; i++)
		outcomes[i].exposure_ns = plenty ? outcomes[i].experiment->samples * ns_per_sample
						 : outcomes[i].plain_cost_ns * activity;
}

static double baseline_sharing(const struct outcome *outcomes, size_t count)
{
	double alone = 0, together = 0;
	for (size_t i = 0; i < count; i++) {
		const size_t *own = outcomes[i].baselines;
		const size_t *next = i + 1 < count ? outcomes[i + 1].baselines : NULL;
		alone += own[0] == own[1] ? 2 : 1.5;
		if (next)
			together += ((own[0] == next[0]) + (own[0] == next[1]) +
				     (own[1] == next[0]) + (own[1] == next[1])) /
				    2.0;
	}
	return 1 + together / alone;
}

static struct fit fit_outcomes(const struct outcome *outcomes, size_t count, double speedup)
{
	struct fit fit = { .count = (double)count, .sharing = baseline_sharing(outcomes, count) };
	double saved = 0;
	for (size_t i = 0; i < count; i++) {
		saved += outcomes[i].saved_ns;
		fit.exposure_ns +=
			outcomes[i].exposure_ns * outcomes[i].experiment->speedup / speedup;
		fit.mean_cost_ns += outcomes[i].plain_cost_ns / fit.count;
	}
	fit.gain = fit.exposure_ns > 0 ? saved / fit.exposure_ns : NAN;
	for (size_t i = 0; i < count && !isnan(fit.gain); i++) {
		double expected = fit.gain * outcomes[i].exposure_ns *
				  outcomes[i].experiment->speedup / speedup;
		fit.squares += pow((outcomes[i].saved_ns - expected) / fit.mean_cost_ns, 2);
	}
	return fit;
}

static struct causal_cell make_cell(const struct causal_estimate *estimate,
				    const struct outcome *outcomes, size_t count, double speedup)
{
	struct fit fit = fit_outcomes(outcomes, count, speedup);
	double borrowed = fmin(estimate->pooled_freedom, BORROWED_FREEDOM);
	double freedom = borrowed + fit.count - 1;
	double variance = (borrowed * estimate->pooled_variance + fit.squares) / freedom;
	double error =
		sqrt(variance * fit.sharing * fit.count) * fit.mean_cost_ns / fit.exposure_ns;
	double reach = hypot(causal_student((size_t)freedom) * error, estimate->allowance);
	/* No line gives back more time than it takes. For a cold one that says more than the
	 * experiments do. */
	double most =
		outcomes->ceiling * speedup < reach ? fmin(outcomes->ceiling * speedup, 1) : 1;
	struct causal_cell cell = { outcomes->experiment->location, count, speedup };
	cell.gain = fit.gain > most ? most : fit.gain;
	cell.low = cell.gain - reach;
	cell.high = cell.gain + reach > most ? most : cell.gain + reach;
	cell.noise = sqrt(variance / estimate->pooled_variance);
	return cell;
}

static size_t cell_length(const struct causal_estimate *estimate, size_t first)
{
	const struct outcome *outcomes = estimate->outcomes;
	size_t end = first;
	while (end < estimate->outcome_count && same_location(&outcomes[first], &outcomes[end]) &&
	       outcomes[end].experiment->speedup == outcomes[first].experiment->speedup)
		end++;
	return end - first;
}

static void pool_variance(struct causal_estimate *estimate, const struct baselines *baselines)
{
	double squares = 0, freedom = 0;
	for (size_t i = 0, length; i < estimate->outcome_count; i += length) {
		length = cell_length(estimate, i);
		const struct outcome *first = &estimate->outcomes[i];
		squares += fit_outcomes(first, length, first->experiment->speedup).squares;
		freedom += (double)length - 1;
	}
	/* Two baselines differ by twice the variance of one; an outcome has one and a half. */
	for (size_t i = 1; i < baselines->count; i += 2) {
		struct spending a = baselines->items[i - 1].spending,
				b = baselines->items[i].spending;
		double first = a.cost_ns / a.units, second = b.cost_ns / b.units;
		if (first + second > 0) {
			squares += 0.75 * pow(2 * (first - second) / (first + second), 2);
			freedom++;
		}
	}
	estimate->pooled_freedom = freedom;
	estimate->pooled_variance = freedom > 0 ? squares / freedom : 0;
}

static int compare_outcomes(const void *left, const void *right)
{
	const struct causal_experiment *a = ((const struct outcome *)left)->experiment;
	const struct causal_experiment *b = ((const struct outcome *)right)->experiment;
	if (a->is_placebo != b->is_placebo)
		return a->is_placebo ? 1 : -1;
	if (a->location != b->location)
		return a->location < b->location ? -1 : 1;
	if (a->speedup != b->speedup)
		return a->speedup < b->speedup ? -1 : 1;
	return (a > b) - (a < b);
}

/* A queue can multiply a line's effect on latency, so that has no ceiling. */
static double ceiling_of(const struct causal_estimate *estimate,
			 const struct causal_profile *profile, size_t point, size_t location)
{
	double samples = profile->locations[location].samples;
	if (profile->points[point].is_latency || profile->period_ns == 0 ||
	    estimate->plain_runtime_ns <= 0)
		return INFINITY;
	/* On a busy machine, a line also takes its part of the waiting for a CPU. */
	double running = profile->totals[CAUSAL_RUNNING_NS];
	double stretch = running > 0 ? 1 + profile->totals[CAUSAL_QUEUED_NS] / running : 1;
	return (samples + 3 * sqrt(samples) + 3) * profile->period_ns * stretch /
	       estimate->plain_runtime_ns;
}

static void note_doubt(struct causal_doubt *worst, const struct outcome *outcome, double size)
{
	if (size > worst->size)
		*worst = (struct causal_doubt){ outcome->experiment, size };
}

static void scale_to_whole_run(struct causal_estimate *estimate,
			       const struct causal_profile *profile, size_t point)
{
	/* A line that did more outside its experiments than in them gains there too, but not for
	 * requests. In Coz's own profiles it only means that the counts are incomplete. */
	bool extrapolates = profile->period_ns > 0 && !profile->points[point].is_latency;
	bool has_phases = !str_equal(profile->points[point].name, CAUSAL_WHOLE_RUN);
	double whole_ns = whole_cost_ns(estimate, profile, point);
	double all_samples = causal_profile_samples(profile);
	for (size_t i = 0, length; i < estimate->outcome_count; i += length) {
		length = location_length(estimate, i);
		struct outcome *own = &estimate->outcomes[i];
		size_t location = own->experiment->location;
		double samples = profile->locations[location].samples;
		double activity = activity_of(own, length, whole_ns / samples);
		if (extrapolates && has_phases && activity < LEAST_ACTIVITY)
			note_doubt(&estimate->untried_phase, own,
				   (1 - activity) * samples / all_samples);
		correct_for_phase(own, length, whole_ns / samples,
				  extrapolates ? 0 : LEAST_ACTIVITY);
		for (size_t j = 0; j < length; j++)
			own[j].ceiling = ceiling_of(estimate, profile, point, location);
	}
}

/* A visit takes the same work however fast a line is. If the threads did less for each, the point
 * was living on a queue's backlog, which a real speed-up would use up. 0 unless that is clear. */
static double undone_work(const struct causal_estimate *estimate, const struct outcome *outcomes,
			  size_t length, double period_ns)
{
	double count = (double)length, undone = 0, busy_cpus = 0, saved = 0;
	for (const struct outcome *one = outcomes; one < outcomes + length; one++) {
		double per_sample = period_ns / one->plain_duration_ns / count;
		undone += (one->plain_samples - one->experiment->all_samples) * per_sample;
		busy_cpus += one->plain_samples * per_sample;
		saved += one->saved_ns;
	}
	/* The machine's speed varies, and every busy CPU's work with it. */
	double error = sqrt(estimate->pooled_variance / count) * busy_cpus;
	return length > 1 && saved > 0 && undone > CLEAR_STANDARD_ERRORS * error ? undone : 0;
}

/* They are sorted last, and are no longer counted among the outcomes. Gives how many there are. */
static size_t set_placebos_aside(struct causal_estimate *estimate)
{
	size_t all = estimate->outcome_count;
	while (estimate->outcome_count &&
	       estimate->outcomes[estimate->outcome_count - 1].experiment->is_placebo)
		estimate->outcomes[--estimate->outcome_count].ceiling = INFINITY;
	return all - estimate->outcome_count;
}

static void make_cells(struct causal_estimate *estimate, const struct causal_profile *profile,
		       size_t point, const struct baselines *baselines)
{
	qsort(estimate->outcomes, estimate->outcome_count, sizeof *estimate->outcomes,
	      compare_outcomes);
	size_t placebo_count = set_placebos_aside(estimate);
	scale_to_whole_run(estimate, profile, point);
	pool_variance(estimate, baselines);
	const struct outcome *placebos = &estimate->outcomes[estimate->outcome_count];
	if (placebo_count)
		estimate->placebo =
			make_cell(estimate, placebos, placebo_count, placebos->experiment->speedup);
	for (size_t i = 0, length; i < estimate->outcome_count; i += length) {
		length = cell_length(estimate, i);
		const struct outcome *first = &estimate->outcomes[i];
		*ARRAY_ADD(estimate->cells, estimate->cell_count) =
			make_cell(estimate, first, length, first->experiment->speedup);
		note_doubt(&estimate->undone_work, first,
			   undone_work(estimate, first, length, profile->period_ns));
	}
}

void causal_estimate(struct causal_estimate *estimate, const struct causal_profile *profile,
		     size_t point)
{
	double limit = queueing_limit(profile);
	struct baselines baselines = find_baselines(profile, point, limit);
	struct spending plain = { 0 };
	for (size_t i = 0; i < baselines.count; i++)
		add_spending(&plain, baselines.items[i].spending);
	*estimate = (struct causal_estimate){
		.queueing_limit = limit,
		.plain_runtime_ns = profile->totals[CAUSAL_TIME],
		.baseline_ns = plain.cost_ns > 0 ? plain.cost_ns / plain.units : NAN,
		.baseline_in_flight = plain.cost_ns / plain.duration_ns,
		.allowance =
			profile->totals[CAUSAL_TIMER_THREADS] > 0 ? TIMER_ALLOWANCE : ALLOWANCE,
	};
	if (baselines.count)
		find_outcomes(estimate, profile, point, &baselines);
	if (estimate->outcome_count)
		make_cells(estimate, profile, point, &baselines);
	free(baselines.items);
}

static bool comes_before(const struct outcome *outcome, size_t location, double speedup)
{
	const struct causal_experiment *experiment = outcome->experiment;
	return experiment->location < location ||
	       (experiment->location == location && experiment->speedup < speedup);
}

static size_t first_from(const struct causal_estimate *estimate, size_t location, double speedup)
{
	size_t low = 0;
	for (size_t high = estimate->outcome_count; low < high;) {
		size_t middle = (low + high) / 2;
		if (comes_before(&estimate->outcomes[middle], location, speedup))
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct causal_cell causal_estimate_near(const struct causal_estimate *estimate, size_t location,
					double speedup, double reach)
{
	size_t first = first_from(estimate, location, speedup - reach - 1e-9);
	size_t end = first_from(estimate, location, speedup + reach + 1e-9);
	if (first == end)
		return (struct causal_cell){ location, 0, speedup, NAN, NAN, NAN, NAN };
	return make_cell(estimate, &estimate->outcomes[first], end - first, speedup);
}

void causal_estimate_free(struct causal_estimate *estimate)
{
	free(estimate->cells);
	free(estimate->outcomes);
	*estimate = (struct causal_estimate){ 0 };
}
