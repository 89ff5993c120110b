/* Warm-ups and timed executions. Each round runs every variant once, in a seeded random order. */
#include "core/run/group.h"

static void run_round(struct group *group, enum plain_kind kind, const char *step, double done)
{
	AUTO_FREE size_t *order = xcalloc(group->count, sizeof *order);
	random_order(&group->random, order, group->count);
	for (size_t i = 0; i < group->count; i++) {
		struct trial *trial = &group->trials[order[i]];
		if (trial_can_time(trial)) {
			trial_announce(trial, step, done);
			trial_run_plain(trial, kind);
		}
	}
}

static bool any_can_time(struct group *group)
{
	bool any = false;
	for (size_t i = 0; i < group->count; i++)
		any |= trial_can_time(&group->trials[i]);
	return any;
}

void group_run_timed(struct group *group)
{
	const struct workload_spec *spec = group->spec;
	int64_t runs = spec->runs == RUNS_UNSET ? DEFAULT_RUNS : spec->runs;
	int64_t warmups = runs ? spec->warmup : 0;
	double share = spec->lane_count ? 0.5 : 1;
	for (int64_t round = 0; round < warmups + runs && any_can_time(group); round++)
		run_round(group, round < warmups ? PLAIN_WARMUP : PLAIN_TIMED,
			  round < warmups ? "warm-up" : "timing",
			  share * (double)round / (double)(warmups + runs));
	for (size_t i = 0; i < group->count; i++)
		trial_reduce(&group->trials[i]);
}
