#include "plugins/causal/helper/experiments.h"

#include <math.h>
#include <sys/resource.h>

#include "lib/base/text.h"
#include "plugins/causal/helper/choice.h"
#include "plugins/causal/helper/writer.h"

/* Queues need time to fill or drain to their new level before a speed-up is measured. */
#define SETTLING_SHARE 0.45
enum { SETTLING_VISITS = 2, MEASURED_VISITS = 4, EXPERIMENTS_IN_A_RUN = 6 };
#define SHORTEST_EXPERIMENT_NS (5 * NS_PER_MS)

/* Gives, for each of the profile's locations, whether it has had samples since the last call. */
static bool *count_samples(struct execution *execution)
{
	struct causal_profile *profile = &execution->profile;
	uint32_t limit = resolver_location_limit(execution->resolver);
	bool *active = xcalloc(profile->location_count + limit, sizeof *active);
	for (uint32_t i = 1; i < limit; i++) {
		uint64_t samples = execution->board->samples[i];
		if (samples == execution->counted[i])
			continue;
		size_t location = causal_profile_location(
			profile, resolver_location(execution->resolver, i)->name);
		profile->locations[location].samples += (double)(samples - execution->counted[i]);
		execution->counted[i] = samples;
		active[location] = true;
	}
	return active;
}

static struct choice choose(struct execution *execution, const bool *active)
{
	struct choice_rules rules = { execution->settings->line, execution->settings->speedup,
				      causal_profile_find_point(&execution->profile, NULL),
				      active };
	return causal_choose(&execution->profile, &rules, &execution->random);
}

static void switch_off(struct board *board)
{
	board->speedup = 0;
	board->selected = NO_LOCATION;
	board->forgiven_ns = board->delay_ns;
}

static void switch_on(struct execution *execution, struct choice choice)
{
	const char *name = execution->profile.locations[choice.location].name;
	for (uint32_t i = 1; i < resolver_location_limit(execution->resolver); i++)
		if (str_equal(resolver_location(execution->resolver, i)->name, name))
			execution->board->selected = i;
	execution->board->is_placebo = choice.is_placebo;
	execution->board->speedup = (uint32_t)lround(choice.speedup * WHOLE_SPEEDUP);
}

static void add_experiment(struct execution *execution, struct choice choice,
			   const struct moment *start, const struct moment *end, int64_t span_ns)
{
	int64_t delay_ns = end->delay_ns - start->delay_ns;
	struct causal_experiment experiment = {
		.location = choice.location,
		.run = execution->profile.run_count,
		.speedup = choice.speedup,
		.is_placebo = choice.is_placebo,
		.duration_ns = (double)(end->real_ns - start->real_ns - delay_ns),
		.delay_ns = (double)delay_ns,
		.span_ns = (double)span_ns,
		.queued_ns = (double)(end->queued_ns - start->queued_ns),
		.samples = (double)(end->selected_samples - start->selected_samples),
		.all_samples = (double)(end->counted_samples - start->counted_samples),
	};
	causal_profile_add_experiment(&execution->profile, experiment);
}

/* False if the workload ended first, which leaves no experiment. */
static bool run_experiment(struct execution *execution, struct choice choice, uint32_t point,
			   int64_t length_ns)
{
	struct board *board = execution->board;
	struct watch *watch = &execution->watch;
	struct moment before = { 0 }, start, end;
	board_note_moment(board, &before);
	switch_on(execution, choice);
	int64_t settling_ns = (int64_t)((double)length_ns * SETTLING_SHARE);
	bool finished =
		watch_for(watch, settling_ns) &&
		watch_visit(watch, point, before.points[point].visits + SETTLING_VISITS, &start);
	watch_restart_looks(watch);
	finished = finished && watch_for(watch, length_ns - settling_ns) &&
		   watch_visit(watch, point, start.points[point].visits + MEASURED_VISITS, &end);
	switch_off(board);
	if (!finished) {
		execution->unfinished_delay_ns = board->delay_ns - before.delay_ns;
		return false;
	}
	add_experiment(execution, choice, &start, &end, clock_monotonic_ns() - before.real_ns);
	watch_add_readings(watch, &start, &end, &execution->profile);
	writer_latest_experiment(execution->log, &execution->profile);
	return true;
}

/* The one that was asked for or used before, or else the most visited so far. */
static bool find_point(struct execution *execution, uint32_t *point)
{
	struct causal_profile *profile = &execution->profile;
	const char *wanted =
		profile->aligned_point ? profile->aligned_point : execution->settings->point;
	size_t most_visits = SETTLING_VISITS - 1;
	bool found = false;
	for (uint32_t i = 0; i < BOARD_POINTS && execution->board->points[i].named; i++) {
		AUTO_FREE char *name = watch_point_name(&execution->watch, i);
		size_t visits = execution->board->points[i].visits.count;
		if (visits > most_visits && (!wanted || causal_name_matches(name, wanted))) {
			most_visits = visits;
			*point = i;
			found = true;
		}
	}
	return found;
}

static int64_t experiment_length(const struct execution *execution)
{
	const struct causal_profile *profile = &execution->profile;
	double length = (double)execution->settings->experiment_ns;
	if (profile->run_count > 1)
		length = fmin(length, profile->totals[CAUSAL_TIME] /
					      (double)(profile->run_count - 1) /
					      EXPERIMENTS_IN_A_RUN);
	return (int64_t)fmax(length, SHORTEST_EXPERIMENT_NS);
}

static double count_visits(const struct board *board)
{
	double visits = 0;
	for (size_t i = 0; i < BOARD_POINTS && board->points[i].named; i++)
		visits += (double)board->points[i].visits.count;
	return visits;
}

/* What a server did before its load would pass for code that no experiment has tried. */
static void await_load(struct execution *execution)
{
	while (load_window_phase(&execution->load, clock_monotonic_ns()) == LOAD_AWAITED &&
	       !supervise_wait(&execution->child, 0))
		load_window_wait(&execution->load, execution->child.event_fd);
	struct board *board = execution->board;
	for (size_t i = 0; i < BOARD_LOCATIONS; i++)
		board->samples[i] = 0;
	struct tally *tally = &board->tally;
	tally->samples = tally->unplaced_samples = tally->handovers = 0;
	tally->running_ns = tally->queued_ns = tally->unexplained_ns = 0;
	execution->visits_before_load = count_visits(board);
}

static void run_between_visits(struct execution *execution)
{
	struct causal_profile *profile = &execution->profile;
	int64_t length_ns = experiment_length(execution);
	for (bool going = watch_for(&execution->watch, length_ns / 4); going;) {
		AUTO_FREE bool *active = count_samples(execution);
		struct choice choice = choose(execution, active);
		uint32_t point = 0;
		if (choice.location == CAUSAL_NONE || !find_point(execution, &point)) {
			going = watch_for(&execution->watch, length_ns / 4);
			continue;
		}
		going = run_experiment(execution, choice, point, length_ns);
		if (going && !profile->aligned_point)
			profile->aligned_point = watch_point_name(&execution->watch, point);
	}
}

/* The first execution, which has no samples to choose by, is no experiment. */
static void run_whole(struct execution *execution)
{
	struct causal_profile *profile = &execution->profile;
	struct choice choice = choose(execution, NULL);
	struct moment start = { 0 }, end = { 0 };
	if (choice.location != CAUSAL_NONE)
		switch_on(execution, choice);
	board_note_moment(execution->board, &start);
	supervise_release(&execution->child);
	supervise_wait(&execution->child, -1);
	board_note_moment(execution->board, &end);
	switch_off(execution->board);
	if (choice.location == CAUSAL_NONE || WIFSIGNALED(execution->child.wait_status))
		return;
	add_experiment(execution, choice, &start, &end, end.real_ns - start.real_ns);
	size_t point = causal_profile_point(profile, CAUSAL_WHOLE_RUN, false);
	causal_profile_add_reading(profile, (struct causal_reading){ point, .visits = 1 });
	writer_latest_experiment(execution->log, profile);
}

static void add_totals(const struct execution *execution, double *totals)
{
	const struct board *board = execution->board;
	const struct tally *tally = &board->tally;
	totals[CAUSAL_PROCESSES] = (double)tally->processes;
	totals[CAUSAL_REFUSED_POINTS] = (double)tally->refused_points;
	totals[CAUSAL_SAMPLES] = (double)tally->samples;
	totals[CAUSAL_UNPLACED_SAMPLES] = (double)tally->unplaced_samples;
	totals[CAUSAL_TIMER_THREADS] = (double)tally->timer_threads;
	totals[CAUSAL_RUNNING_NS] = (double)tally->running_ns;
	totals[CAUSAL_QUEUED_NS] = (double)tally->queued_ns;
	totals[CAUSAL_UNEXPLAINED_NS] = (double)tally->unexplained_ns;
	totals[CAUSAL_HANDOVERS] = (double)tally->handovers;
	for (size_t i = 0; i < BOARD_POINTS && board->points[i].named; i++)
		totals[CAUSAL_POINTS]++;
	totals[CAUSAL_VISITS] = count_visits(board) - execution->visits_before_load;
	/* A server has not ended yet, so only its threads' own reports are to be had. */
	totals[CAUSAL_CPU_NS] = totals[CAUSAL_RUNNING_NS];
	if (execution->load.times)
		return;
	struct rusage usage = { 0 };
	getrusage(RUSAGE_CHILDREN, &usage);
	totals[CAUSAL_CPU_NS] =
		(double)((usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * NS_PER_S +
			 (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * NS_PER_US);
}

static bool measures_whole_runs(const struct execution *execution)
{
	const struct causal_profile *profile = &execution->profile;
	if (execution->load.times)
		return false;
	return execution->settings->whole_runs ||
	       str_equal(profile->point_count ? profile->points[0].name : NULL, CAUSAL_WHOLE_RUN) ||
	       (profile->run_count > 1 && profile->totals[CAUSAL_POINTS] == 0 &&
		!execution->settings->point);
}

bool run_experiments(struct execution *execution, struct error *error)
{
	struct board *board = execution->board;
	execution->profile.run_count++;
	execution->random.state = execution->settings->seed + (execution->profile.run_count << 32);
	execution->watch =
		(struct watch){ board, &execution->child, &execution->random, &execution->load };
	writer_startup(execution->log);

	int64_t started = clock_monotonic_ns();
	if (measures_whole_runs(execution)) {
		run_whole(execution);
	} else {
		supervise_release(&execution->child);
		if (execution->load.times) {
			await_load(execution);
			started = clock_monotonic_ns();
		}
		run_between_visits(execution);
	}
	/* The experiment that exit cut short added between none and all of its delay to the run. */
	int64_t runtime = clock_monotonic_ns() - started - execution->unfinished_delay_ns / 2;

	double totals[CAUSAL_TOTAL_COUNT] = { [CAUSAL_TIME] = (double)runtime };
	add_totals(execution, totals);
	bool saved = resolver_finish(execution->resolver, totals, error);
	writer_runtime(execution->log, totals, board->period_ns, execution->profile.aligned_point,
		       resolver_problem(execution->resolver));
	for (uint32_t i = 1; i < resolver_location_limit(execution->resolver); i++)
		if (board->samples[i])
			writer_samples(execution->log, resolver_location(execution->resolver, i),
				       board->samples[i]);
	return saved;
}
