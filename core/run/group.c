#include "core/run/group.h"

#include "core/compare/budgets.h"
#include "core/git/two_trees.h"
#include "core/run/plain.h"

struct group *group_begin(struct session *session, size_t position)
{
	const struct workload *workloads = &session->catalog->workloads[position];
	struct group *group = xcalloc(1, sizeof *group);
	group->session = session;
	group->spec = workloads->spec;
	group->position = position;
	group->count = session_group_size(session->catalog, position);
	group->trials = xcalloc(group->count, sizeof *group->trials);
	for (size_t i = 0; i < group->count; i++)
		trial_begin(&group->trials[i], session, &workloads[i], position + i);
	for (size_t i = 0; i < group->count; i++)
		trial_set_up(&group->trials[i]);
	return group;
}

struct random group_random(const struct group *group, size_t stage)
{
	struct random place = { group->trials->workload->group };
	struct random mixed = { random_next(&place) ^ group->session->seed };
	return (struct random){ random_next(&mixed) ^ random_next(&(struct random){ stage }) };
}

double group_error_rate(const struct group *group)
{
	const struct session *session = group->session;
	const struct run_shard *shard = session->store->run_info.shard;
	int64_t records =
		shard ? shard->catalog_workload_count : (int64_t)session->catalog->workload_count;
	return VERDICT_ERROR_RATE * (double)group->count / (double)records;
}

struct pairings group_pairings(const struct group *group)
{
	const struct store *store = group->session->store;
	struct pairings pairings = { 0 };
	for (size_t i = 1; i < group->count; i++) {
		struct pairing *pairing = ARRAY_ADD(pairings.items, pairings.count);
		*pairing = pairing_of_variants(group->trials->record, group->trials[i].record,
					       store->directory);
		pairing->lane_count = group->spec->lane_count;
		pairing->cpu_count = store->run_info.host.cpu_count;
	}
	return pairings;
}

static bool compares_trees(const struct group *group)
{
	return group->count > 1 && group->trials->workload->variant->directory;
}

static struct tree_side side_of(struct trial *trial)
{
	return (struct tree_side){ trial->workload, &trial->launch,
				   trial->record->status == RECORD_OK ? trial_program(trial) : NULL,
				   trial->record };
}

static void check_trees(struct trial *baseline, struct trial *candidate)
{
	struct tree_side before = side_of(baseline), after = side_of(candidate);
	two_trees_check(&before, &after);
}

static bool same_variables(const struct pairs *a, const struct pairs *b)
{
	EACH(variable, *a)
		if (!str_equal(variable->value, pairs_get(b, variable->name)))
			return false;
	return a->count == b->count;
}

static bool run_alike(const struct trial *first, const struct trial *second)
{
	const struct launch *a = &first->launch, *b = &second->launch;
	return str_equal(a->command, b->command) && str_equal(a->cwd, b->cwd) &&
	       str_equal(a->stdin_path, b->stdin_path) && str_equal(a->prepare, b->prepare) &&
	       same_variables(&a->env, &b->env);
}

/* Every setup runs before the first round, so what the last one built serves all. */
static void check_setups(struct trial *baseline, struct trial *candidate)
{
	if (baseline->launch.setup && !str_equal(baseline->launch.setup, candidate->launch.setup) &&
	    run_alike(baseline, candidate))
		caveat_add(&candidate->record->caveats, "same_on_both_sides",
			   "Only `setup` differs from the baseline's, and both ran before the "
			   "first round, so both sides ran the very same thing. Build each "
			   "into {scratch}, and run it from there.");
}

/* An earlier revision is held to no budget: the change at hand may be what mends it. */
static void check_budgets(struct group *group)
{
	const struct metric_rules *budgets = &group->spec->budgets;
	for (size_t i = compares_trees(group) ? 1 : 0; i < group->count; i++)
		EACH(rule, *budgets)
			budgets_check(group->trials[i].record, group->session->store->directory,
				      rule->metric, rule->value, rule->at_least);
}

static void store_records(struct group *group)
{
	struct session *session = group->session;
	AUTO_RECORD_LIST struct record_list records = { 0 };
	for (size_t i = 0; i < group->count && !session->error.message; i++) {
		trial_store_files(&group->trials[i]);
		*ARRAY_ADD(records.items, records.count) = STEAL(group->trials[i].record);
	}
	if (!session->error.message)
		session_record(session, group->position, &records);
}

bool group_was_interrupted(const struct group *group)
{
	for (size_t i = 0; i < group->count; i++)
		if (group->trials[i].record->status == RECORD_INTERRUPTED)
			return true;
	return false;
}

void group_finish(struct group *group)
{
	/* Nothing was timed, but a budget may still ask for the memory of all processes. */
	for (size_t i = 0; i < group->count && group->spec->runs == 0; i++)
		plain_finish(&group->trials[i]);
	for (size_t i = 1; i < group->count; i++) {
		if (compares_trees(group))
			check_trees(group->trials, &group->trials[i]);
		else
			check_setups(group->trials, &group->trials[i]);
	}
	for (size_t i = 0; i < group->count; i++)
		trial_clean_up(&group->trials[i]);
	for (size_t i = 0; i < group->count; i++)
		trial_complete_record(&group->trials[i]);
	check_budgets(group);
	store_records(group);
	for (size_t i = 0; i < group->count; i++)
		trial_free(&group->trials[i]);
	free(group->trials);
	free(group);
}
