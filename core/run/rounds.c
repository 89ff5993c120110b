/* Warm-ups and timed executions. Each round runs every variant once, in a seeded random order. With
 * variants and no `runs`, rounds go on until the gate has its verdicts or the time is spent. */
#include <math.h>

#include "core/compare/checkpoints.h"
#include "core/run/group.h"
#include "core/run/host_watch.h"
#include "core/run/layout_rounds.h"
#include "core/run/plain.h"
#include "core/run/steadiness.h"
#include "lib/base/clock.h"

struct rounds {
	struct group *group;
	struct random random;
	int64_t planned; /* or RUNS_UNSET */
	int64_t done, started_ns, allowed_ns;
};

static void run_round(struct rounds *rounds, enum plain_kind kind, double progress)
{
	struct group *group = rounds->group;
	AUTO_FREE size_t *order = xcalloc(group->count, sizeof *order);
	random_order(&rounds->random, order, group->count);
	for (size_t i = 0; i < group->count; i++) {
		struct trial *trial = &group->trials[order[i]];
		if (!trial_can_time(trial))
			continue;
		trial_announce(trial, kind == PLAIN_TIMED ? "timing" : "warmup",
			       progress * (group->spec->lane_count ? 0.5 : 1));
		plain_run(trial, kind);
		struct integer_list *places = &trial->record->acquisition.order;
		if (group->count > 1 && kind == PLAIN_TIMED)
			*ARRAY_ADD(places->items, places->count) = (int64_t)i;
	}
}

static bool any_can_time(struct group *group)
{
	bool any = false;
	for (size_t i = 0; i < group->count; i++)
		any |= trial_can_time(&group->trials[i]);
	return any;
}

static void reduce_all(struct group *group, double share)
{
	for (size_t i = 0; i < group->count; i++) {
		struct record_acquisition *acquisition = &group->trials[i].record->acquisition;
		trial_reduce(&group->trials[i]);
		if (group->count > 1) {
			acquisition->error_rate = group_error_rate(group);
			acquisition->error_share = share;
		}
	}
}

static bool has_verdicts(struct group *group, double share)
{
	reduce_all(group, share);
	AUTO_PAIRINGS struct pairings pairings = group_pairings(group);
	return stopping_timed_has_verdicts(pairings, group_error_rate(group));
}

/* Any limit waits for enough rounds to fail a gate, and the default one also for the first look. */
static bool is_out_of_time(const struct rounds *rounds, double share)
{
	struct group *group = rounds->group;
	if (rounds->done < (group->spec->max_time_ns ? 1 : FIRST_CHECKPOINT) ||
	    clock_monotonic_ns() - rounds->started_ns < rounds->allowed_ns)
		return false;
	reduce_all(group, share);
	AUTO_PAIRINGS struct pairings pairings = group_pairings(group);
	return rounds->done >= stopping_timed_fewest(pairings, group_error_rate(group), share);
}

/* Why no further round is due, or NULL. `share` is what a look at the data may spend now. */
static const char *reason_to_stop(struct rounds *rounds, double *share)
{
	bool open_ended = rounds->planned == RUNS_UNSET;
	*share = open_ended ? checkpoint_last_share(rounds->done) : 1;
	if (rounds->done == rounds->planned)
		return "runs";
	if (!any_can_time(rounds->group))
		return "failure";
	if (!open_ended)
		return NULL;
	if (rounds->done == ROUND_LIMIT)
		return "round_limit";
	if (is_out_of_time(rounds, *share))
		return "max_time";
	*share = checkpoint_share(rounds->done);
	return *share > 0 && has_verdicts(rounds->group, *share) ? "verdict" : NULL;
}

static double progress_of(const struct rounds *rounds)
{
	if (rounds->planned != RUNS_UNSET)
		return (double)rounds->done / (double)rounds->planned;
	return fmin((double)(clock_monotonic_ns() - rounds->started_ns) /
			    (double)rounds->allowed_ns,
		    1);
}

static void run_timed_rounds(struct rounds *rounds)
{
	struct group *group = rounds->group;
	struct host_watch watch = host_watch_begin(group);
	const char *reason;
	double share;
	rounds->started_ns = clock_monotonic_ns();
	for (; !(reason = reason_to_stop(rounds, &share)); rounds->done++) {
		host_watch_between_rounds(&watch);
		run_round(rounds, PLAIN_TIMED, progress_of(rounds));
	}
	host_watch_end(&watch);
	for (size_t i = 0; i < group->count; i++)
		plain_finish(&group->trials[i]);
	reduce_all(group, share);
	for (size_t i = 0; i < group->count; i++) {
		struct record *record = group->trials[i].record;
		steadiness_add_caveats(record);
		if (group->count > 1) {
			record->acquisition.rounds = rounds->done;
			record->acquisition.stopped_by = xstrdup(reason);
		}
	}
}

static void share_facts(struct group *group)
{
	double lowest = INFINITY;
	bool several_processes = false, seccomp = false;
	for (size_t i = 0; i < group->count; i++) {
		const struct trial *trial = &group->trials[i];
		lowest = fmin(lowest,
			      trial->plain_switches * NS_PER_S / fmax(trial->plain_busy_ns, 1));
		several_processes |= trial->record->several_processes;
		seccomp |= trial->server_has_seccomp;
	}
	for (size_t i = 0; i < group->count; i++) {
		group->trials[i].group_switches_per_s = lowest;
		group->trials[i].group_has_several_processes = several_processes;
		group->trials[i].group_has_seccomp = seccomp;
	}
}

void group_run_timed(struct group *group)
{
	const struct workload_spec *spec = group->spec;
	struct rounds rounds = {
		.group = group,
		.random = group_random(group, 0),
		.planned =
			spec->runs == RUNS_UNSET && group->count == 1 ? DEFAULT_RUNS : spec->runs,
		.allowed_ns = spec->max_time_ns ? spec->max_time_ns : DEFAULT_MAX_TIME_NS,
	};
	if (rounds.planned == 0) {
		reduce_all(group, 1);
		return;
	}
	for (int64_t round = 0; round < spec->warmup && any_can_time(group); round++)
		run_round(&rounds, PLAIN_WARMUP, 0);
	run_timed_rounds(&rounds);
	int64_t took_ns = clock_monotonic_ns() - rounds.started_ns;
	share_facts(group);
	if (group->count > 1)
		layout_rounds_run(group,
				  (struct timed_effort){ rounds.done, took_ns, rounds.allowed_ns });
}
