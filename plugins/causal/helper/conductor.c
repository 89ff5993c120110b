#include "plugins/causal/helper/conductor.h"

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
static bool *count_samples(struct conductor *conductor)
{
	struct causal_profile *profile = &conductor->profile;
	uint32_t limit = resolver_location_limit(conductor->resolver);
	bool *active = xcalloc(profile->location_count + limit, sizeof *active);
	for (uint32_t i = 1; i < limit; i++) {
		uint64_t samples = conductor->board->samples[i];
		if (samples == conductor->counted[i])
			continue;
		size_t location = causal_profile_location(
			profile, resolver_location(conductor->resolver, i)->name);
		profile->locations[location].samples += (double)(samples - conductor->counted[i]);
		conductor->counted[i] = samples;
		active[location] = true;
	}
	return active;
}

static struct choice choose(struct conductor *conductor, const bool *active)
{
	struct choice_rules rules = { conductor->settings->line, conductor->settings->speedup,
				      causal_profile_find_point(&conductor->profile, NULL),
				      active };
	return causal_choose(&conductor->profile, &rules, &conductor->random);
}

static void switch_off(struct board *board)
{
	board->speedup = 0;
	board->selected = NO_LOCATION;
	board->forgiven_ns = board->delay_ns;
}

static void switch_on(struct conductor *conductor, struct choice choice)
{
	const char *name = conductor->profile.locations[choice.location].name;
	for (uint32_t i = 1; i < resolver_location_limit(conductor->resolver); i++)
		if (str_equal(resolver_location(conductor->resolver, i)->name, name))
			conductor->board->selected = i;
	conductor->board->is_placebo = choice.is_placebo;
	conductor->board->speedup = (uint32_t)lround(choice.speedup * WHOLE_SPEEDUP);
}

static void add_experiment(struct conductor *conductor, struct choice choice,
			   const struct moment *start, const struct moment *end, int64_t span_ns)
{
	int64_t delay_ns = end->delay_ns - start->delay_ns;
	struct causal_experiment experiment = {
		.location = choice.location,
		.run = conductor->profile.run_count,
		.speedup = choice.speedup,
		.is_placebo = choice.is_placebo,
		.duration_ns = (double)(end->real_ns - start->real_ns - delay_ns),
		.delay_ns = (double)delay_ns,
		.span_ns = (double)span_ns,
		.queued_ns = (double)(end->queued_ns - start->queued_ns),
		.samples = (double)(end->selected_samples - start->selected_samples),
		.all_samples = (double)(end->counted_samples - start->counted_samples),
	};
	causal_profile_add_experiment(&conductor->profile, experiment);
}

/* False if the workload ended first, which leaves no experiment. */
static bool run_experiment(struct conductor *conductor, struct choice choice, uint32_t point,
			   int64_t length_ns)
{
	struct board *board = conductor->board;
	struct watch *watch = &conductor->watch;
	struct moment before = { 0 }, start, end;
	board_note_moment(board, &before);
	switch_on(conductor, choice);
	int64_t settling_ns = (int64_t)((double)length_ns * SETTLING_SHARE);
	bool finished =
		watch_for(watch, settling_ns) &&
		watch_visit(watch, point, before.points[point].visits + SETTLING_VISITS, &start);
	watch_restart_looks(watch);
	finished = finished && watch_for(watch, length_ns - settling_ns) &&
		   watch_visit(watch, point, start.points[point].visits + MEASURED_VISITS, &end);
	switch_off(board);
	if (!finished) {
		conductor->unfinished_delay_ns = board->delay_ns - before.delay_ns;
		return false;
	}
	add_experiment(conductor, choice, &start, &end, clock_monotonic_ns() - before.real_ns);
	watch_add_readings(watch, &start, &end, &conductor->profile);
	writer_latest_experiment(conductor->log, &conductor->profile);
	return true;
}

/* The one that was asked for or used before, or else the most visited so far. */
static bool find_point(struct conductor *conductor, uint32_t *point)
{
	struct causal_profile *profile = &conductor->profile;
	const char *wanted =
		profile->aligned_point ? profile->aligned_point : conductor->settings->point;
	size_t most_visits = SETTLING_VISITS - 1;
	bool found = false;
	for (uint32_t i = 0; i < BOARD_POINTS && conductor->board->points[i].named; i++) {
		AUTO_FREE char *name = watch_point_name(&conductor->watch, i);
		size_t visits = conductor->board->points[i].visits.count;
		if (visits > most_visits && (!wanted || causal_name_matches(name, wanted))) {
			most_visits = visits;
			*point = i;
			found = true;
		}
	}
	return found;
}

static int64_t experiment_length(const struct conductor *conductor)
{
	const struct causal_profile *profile = &conductor->profile;
	double length = (double)conductor->settings->experiment_ns;
	if (profile->run_count > 1)
		length = fmin(length, profile->totals[CAUSAL_TIME] /
					      (double)(profile->run_count - 1) /
					      EXPERIMENTS_IN_A_RUN);
	return (int64_t)fmax(length, SHORTEST_EXPERIMENT_NS);
}

static void run_between_visits(struct conductor *conductor)
{
	struct causal_profile *profile = &conductor->profile;
	int64_t length_ns = experiment_length(conductor);
	supervise_release(&conductor->child);
	for (bool going = watch_for(&conductor->watch, length_ns / 4); going;) {
		AUTO_FREE bool *active = count_samples(conductor);
		struct choice choice = choose(conductor, active);
		uint32_t point = 0;
		if (choice.location == CAUSAL_NONE || !find_point(conductor, &point)) {
			going = watch_for(&conductor->watch, length_ns / 4);
			continue;
		}
		going = run_experiment(conductor, choice, point, length_ns);
		if (going && !profile->aligned_point)
			profile->aligned_point = watch_point_name(&conductor->watch, point);
	}
}

/* The first execution, which has no samples to choose by, is no experiment. */
static void run_whole(struct conductor *conductor)
{
	struct causal_profile *profile = &conductor->profile;
	struct choice choice = choose(conductor, NULL);
	struct moment start = { 0 }, end = { 0 };
	if (choice.location != CAUSAL_NONE)
		switch_on(conductor, choice);
	board_note_moment(conductor->board, &start);
	supervise_release(&conductor->child);
	supervise_wait(&conductor->child, -1);
	board_note_moment(conductor->board, &end);
	switch_off(conductor->board);
	if (choice.location == CAUSAL_NONE || WIFSIGNALED(conductor->child.wait_status))
		return;
	add_experiment(conductor, choice, &start, &end, end.real_ns - start.real_ns);
	size_t point = causal_profile_point(profile, CAUSAL_WHOLE_RUN, false);
	causal_profile_add_reading(profile, (struct causal_reading){ point, .visits = 1 });
	writer_latest_experiment(conductor->log, profile);
}

static void add_totals(const struct board *board, double *totals)
{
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
	for (size_t i = 0; i < BOARD_POINTS && board->points[i].named; i++) {
		totals[CAUSAL_POINTS]++;
		totals[CAUSAL_VISITS] += (double)board->points[i].visits.count;
	}
	struct rusage usage = { 0 };
	getrusage(RUSAGE_CHILDREN, &usage);
	totals[CAUSAL_CPU_NS] =
		(double)((usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * NS_PER_S +
			 (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * NS_PER_US);
}

static bool measures_whole_runs(const struct conductor *conductor)
{
	const struct causal_profile *profile = &conductor->profile;
	return conductor->settings->whole_runs ||
	       str_equal(profile->point_count ? profile->points[0].name : NULL, CAUSAL_WHOLE_RUN) ||
	       (profile->run_count > 1 && profile->totals[CAUSAL_POINTS] == 0 &&
		!conductor->settings->point);
}

bool conductor_run(struct conductor *conductor, struct error *error)
{
	struct board *board = conductor->board;
	conductor->profile.run_count++;
	conductor->random.state = conductor->settings->seed + (conductor->profile.run_count << 32);
	conductor->watch = (struct watch){ board, &conductor->child, &conductor->random };
	writer_startup(conductor->log);

	int64_t started = clock_monotonic_ns();
	if (measures_whole_runs(conductor))
		run_whole(conductor);
	else
		run_between_visits(conductor);
	/* The experiment that exit cut short added between none and all of its delay to the run. */
	int64_t runtime = clock_monotonic_ns() - started - conductor->unfinished_delay_ns / 2;

	double totals[CAUSAL_TOTAL_COUNT] = { [CAUSAL_TIME] = (double)runtime };
	add_totals(board, totals);
	bool saved = resolver_finish(conductor->resolver, totals, error);
	writer_runtime(conductor->log, totals, board->period_ns, conductor->profile.aligned_point);
	for (uint32_t i = 1; i < resolver_location_limit(conductor->resolver); i++)
		if (board->samples[i])
			writer_samples(conductor->log, resolver_location(conductor->resolver, i),
				       board->samples[i]);
	return saved;
}
