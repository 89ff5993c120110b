/* One lane on every variant, in rounds: as many as `lane_runs` and `perturbation` ask for, and more
 * where a verdict on one of its counts needs them.
 *
 * A record keeps one capture for the lane: the median round's files, with all the rounds'
 * executions, caveats and metrics. */
#include <math.h>

#include "core/compare/checkpoints.h"
#include "core/run/captures.h"
#include "core/run/confirmation.h"
#include "core/run/group.h"
#include "core/run/median_run.h"
#include "core/run/perturbation.h"
#include "lib/base/clock.h"

struct lane_rounds {
	struct group *group;
	const struct lane_use *use;
	struct random random;
	struct perturbation *perturbations; /* for each trial */
	struct integer_list *kept_runs; /* likewise */
	struct strlist *exact_counts; /* likewise: what the first round called so */
	int64_t done, started_ns;
	time_t first_ended;
	bool is_confirming; /* nobody asked for the second round */
	double progress;
};

static void add_metric_run(struct number_list_map *runs, const struct number_map *metrics,
			   size_t round)
{
	EACH(metric, *metrics) {
		struct number_list *values = number_list_map_ensure(runs, metric->name);
		while (values->count < round)
			*ARRAY_ADD(values->items, values->count) = NAN;
		*ARRAY_ADD(values->items, values->count) = metric->value;
	}
}

static void carry_over(struct record_capture *capture, struct record_capture *earlier, size_t round)
{
	execution_list_take(&earlier->executions, &capture->executions);
	execution_list_take(&capture->executions, &earlier->executions);
	if (capture->state != CAPTURE_SUMMARY_WRITTEN)
		return;
	capture->metric_runs = earlier->metric_runs;
	earlier->metric_runs = (struct number_list_map){ 0 };
	if (round == 1)
		add_metric_run(&capture->metric_runs, &earlier->metrics, 0);
	add_metric_run(&capture->metric_runs, &capture->metrics, round);
	EACH(caveat, earlier->caveats)
		if (!caveat_find(&capture->caveats, caveat->kind))
			caveat_add(&capture->caveats, caveat->kind, "%s", caveat->message);
}

static bool is_worth_repeating(const struct record_capture *capture)
{
	return capture_is_usable(capture) && !capture_has_failed_execution(capture);
}

static void run_trial(struct lane_rounds *rounds, size_t index, bool control_first)
{
	struct trial *trial = &rounds->group->trials[index];
	struct perturbation *perturbation = &rounds->perturbations[index];
	const char *lane = rounds->use->lane->name;
	struct strlist *exact = &rounds->exact_counts[index];
	struct record_capture *earlier = record_find_capture(trial->record, lane);
	if (!trial_can_run(trial) || (rounds->done && !is_worth_repeating(earlier)))
		return;
	trial_announce(trial, lane, rounds->progress);
	bool paired = rounds->done < rounds->group->spec->perturbation;
	double control_ns =
		paired && control_first ? perturbation_run_control(perturbation, trial) : NAN;
	if (earlier)
		median_run_set_aside(&rounds->kept_runs[index], trial, earlier, rounds->done - 1);
	struct record_capture *capture = captures_run(trial, rounds->use);
	if (!capture)
		return;
	if (earlier && rounds->is_confirming && trial_can_run(trial) &&
	    !confirmation_holds(earlier, capture, exact)) {
		median_run_take_back(&rounds->kept_runs[index], trial, lane, rounds->done);
		record_capture_free(capture);
		return;
	}
	if (paired && !control_first && is_worth_repeating(capture))
		control_ns = perturbation_run_control(perturbation, trial);
	perturbation_add_pair(perturbation, capture, control_ns);

	if (earlier)
		carry_over(capture, earlier, (size_t)rounds->done);
	capture_list_put(&trial->record->captures, capture);
	if (!earlier)
		confirmation_list_exact(trial, lane, exact);
}

/* A count that a seed from time() steers would seem to repeat within one second. */
static void await_another_second(struct lane_rounds *rounds)
{
	bool matters = false;
	for (size_t i = 0; i < rounds->group->count && time(NULL) == rounds->first_ended; i++)
		matters |= rounds->exact_counts[i].count &&
			   confirmation_depends_on_clock(&rounds->group->trials[i]);
	while (matters && time(NULL) == rounds->first_ended)
		nanosleep(&(struct timespec){ .tv_nsec = 10 * NS_PER_MS }, NULL);
}

static void run_round(struct lane_rounds *rounds)
{
	size_t count = rounds->group->count;
	AUTO_FREE size_t *order = xcalloc(count, sizeof *order);
	random_order(&rounds->random, order, count);
	for (size_t i = 0; i < count; i++)
		run_trial(rounds, order[i], random_below(&rounds->random, 2));
	if (rounds->done++ == 0)
		rounds->first_ended = time(NULL);
}

/* The default limit waits for the first look. */
static bool has_time_left(const struct lane_rounds *rounds)
{
	int64_t limit_ns = rounds->group->spec->max_time_ns;
	return (!limit_ns && rounds->done < FIRST_CHECKPOINT) ||
	       clock_monotonic_ns() - rounds->started_ns <
		       (limit_ns ? limit_ns : DEFAULT_MAX_TIME_NS);
}

/* Gives whether it ran any. A `lane_runs` that is enough for a verdict fixes the number. */
static bool run_due_rounds(struct lane_rounds *rounds)
{
	struct group *group = rounds->group;
	int64_t before = rounds->done;
	AUTO_PAIRINGS struct pairings pairings = group_pairings(group);
	struct rounds_due due = stopping_lane_rounds(pairings, rounds->use->lane->name,
						     group_error_rate(group), before);
	if (group->spec->lane_runs >= due.fewest)
		return false;
	while (!session_is_ending(group->session) &&
	       (rounds->done < due.fewest || (rounds->done < due.wanted && has_time_left(rounds))))
		run_round(rounds);
	return rounds->done > before;
}

static bool gates_nothing(const struct lane *lane)
{
	for (size_t i = 0; i < lane->metric_count; i++)
		if (lane->metrics[i].better & (PROFRUN_EXACT | PROFRUN_GATED))
			return false;
	return lane->declares_metrics;
}

void group_run_lane(struct group *group, size_t lane)
{
	const struct workload_spec *spec = group->spec;
	AUTO_FREE struct perturbation *perturbations = xcalloc(group->count, sizeof *perturbations);
	AUTO_FREE struct integer_list *kept_runs = xcalloc(group->count, sizeof *kept_runs);
	AUTO_FREE struct strlist *exact_counts = xcalloc(group->count, sizeof *exact_counts);
	struct lane_rounds rounds = {
		.group = group,
		.use = &spec->lanes[lane],
		.random = group_random(group, 1 + lane),
		.perturbations = perturbations,
		.kept_runs = kept_runs,
		.exact_counts = exact_counts,
		.started_ns = clock_monotonic_ns(),
		.progress = 0.5 + 0.5 * (double)lane / (double)spec->lane_count,
	};
	int64_t asked = spec->lane_runs > spec->perturbation ? spec->lane_runs : spec->perturbation;
	run_round(&rounds);
	rounds.is_confirming =
		asked < 2 && exact_counts[0].count &&
		confirmation_is_due(group->trials, clock_monotonic_ns() - rounds.started_ns);
	asked += rounds.is_confirming;
	while (rounds.done < asked && !session_is_ending(group->session)) {
		if (rounds.done == asked - 1)
			await_another_second(&rounds);
		run_round(&rounds);
	}
	/* These need no wait: if the time made two sides differ, a second has begun since. */
	while (run_due_rounds(&rounds))
		continue;

	for (size_t i = 0; i < group->count; i++) {
		struct record *record = group->trials[i].record;
		trial_can_run(&group->trials[i]); /* an interrupt may have cut the rounds short */
		struct record_capture *capture =
			record_find_capture(record, rounds.use->lane->name);
		if (capture && capture->state != CAPTURE_SUMMARY_WRITTEN)
			capture->gates_nothing = gates_nothing(rounds.use->lane);
		if (capture && !record->variant)
			confirmation_check_runs(capture, &exact_counts[i]);
		strlist_free(&exact_counts[i]);
		perturbation_finish(&perturbations[i], record, capture);
		median_run_restore(&kept_runs[i], &group->trials[i], capture);
	}
}
