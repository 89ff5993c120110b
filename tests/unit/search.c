/* The search for a commit, on simulated histories whose answer is known. */
#include "core/bisect/search.h"

#include <math.h>

#include "lib/base/alloc.h"
#include "lib/stats/random.h"
#include "tests/unit/unit.h"

enum { COMMITS = 65, TRIALS = 2000 };
#define THRESHOLD 0.02

struct history {
	double levels[COMMITS];
	bool broken[COMMITS], built[COMMITS];
	double noise; /* of one pair of executions */
	double liars; /* the share of probes that are far off, and sure of it */
	double bursts; /* the share of probes that meet a busy host, and know it */
	long rounds; /* of all probes */
	struct random random;
	struct findings findings;
};

static double normal(struct random *random)
{
	double radius = sqrt(-2 * log(1 - random_unit(random)));
	return radius * cos(2 * M_PI * random_unit(random));
}

static enum answer_kind answer(const struct question *question, struct reading *reading,
			       void *context)
{
	struct history *history = context;
	history->built[question->from] = history->built[question->to] = true;
	if (history->broken[question->from] || history->broken[question->to])
		return ANSWER_UNMEASURABLE;
	bool is_probe = question->kind == QUESTION_PROBE;
	reading->error = history->noise / sqrt(is_probe ? question->rounds : 100);
	if (is_probe && history->bursts && random_unit(&history->random) < history->bursts)
		reading->error *= 5;
	history->rounds += question->rounds;
	reading->shift = history->levels[question->to] - history->levels[question->from] +
			 reading->error * normal(&history->random);
	if (is_probe && random_unit(&history->random) < history->liars)
		reading->shift += 0.08 * normal(&history->random);
	reading->worse = reading->shift > fmax(THRESHOLD, 1.96 * reading->error);
	reading->better = -reading->shift > fmax(THRESHOLD, 1.96 * reading->error);
	return ANSWER_READING;
}

static void add_step(struct history *history, size_t commit, double size)
{
	for (; commit < COMMITS; commit++)
		history->levels[commit] += size;
}

static void search(struct history *history)
{
	struct reading whole = { 0 };
	answer(&(struct question){ QUESTION_VERDICT, 0, COMMITS - 1 }, &whole, history);
	struct search search = { COMMITS, THRESHOLD, answer, history };
	CU_ASSERT(!whole.worse || search_run(&search, whole, &history->findings));
}

static void history_free(struct history *history)
{
	free(history->findings.items);
}
#define AUTO_HISTORY CLEANUP(history_free)

static size_t builds_of(const struct history *history)
{
	size_t builds = 0;
	for (size_t i = 0; i < COMMITS; i++)
		builds += history->built[i];
	return builds;
}

static bool found(const struct history *history, size_t number, enum finding_kind kind, size_t from,
		  size_t to)
{
	if (number >= history->findings.count)
		return false;
	const struct finding *finding = &history->findings.items[number];
	return finding->kind == kind && finding->from == from && finding->to == to;
}

struct tally {
	int right, wrong, within_12_builds;
	long rounds;
};

static struct tally simulate_step(double noise, double liars, double bursts)
{
	struct tally tally = { 0 };
	for (uint64_t seed = 0; seed < TRIALS; seed++) {
		AUTO_HISTORY struct history history = {
			.noise = noise, .liars = liars, .bursts = bursts, .random = { seed }
		};
		size_t culprit = 1 + seed % (COMMITS - 1);
		add_step(&history, culprit, 0.04);
		search(&history);
		for (size_t i = 0; i < history.findings.count; i++) {
			bool right = found(&history, i, FINDING_COMMIT, culprit - 1, culprit);
			tally.right += right;
			tally.wrong += !right && history.findings.items[i].kind == FINDING_COMMIT;
		}
		tally.rounds += history.rounds;
		tally.within_12_builds += builds_of(&history) <= 12;
	}
	printf("# noise %g, liars %g, bursts %g: of %d, %d right, %d wrong, %d within 12 builds; "
	       "%ld rounds each\n",
	       noise, liars, bursts, TRIALS, tally.right, tally.wrong, tally.within_12_builds,
	       tally.rounds / TRIALS);
	return tally;
}

TEST(a_step_of_4_percent_in_noise_of_5)
{
	struct tally tally = simulate_step(0.05, 0, 0);
	CU_ASSERT(tally.right >= TRIALS * 0.99);
	CU_ASSERT(tally.wrong == 0);
	CU_ASSERT(tally.within_12_builds >= TRIALS * 0.99);
}

TEST(one_probe_in_ten_lies)
{
	struct tally tally = simulate_step(0.05, 0.1, 0);
	CU_ASSERT(tally.right >= TRIALS * 0.98);
	CU_ASSERT(tally.wrong == 0);
	CU_ASSERT(tally.within_12_builds >= TRIALS * 0.95);
}

TEST(a_precise_comparison_is_not_spoilt_by_a_noisy_one)
{
	struct tally tally = simulate_step(0.02, 0, 0.4);
	CU_ASSERT(tally.right >= TRIALS * 0.99);
	CU_ASSERT(tally.wrong == 0);
	CU_ASSERT(tally.rounds / TRIALS <= 250);
}

TEST(a_false_start_seldom_ends_in_a_finding)
{
	int with_findings = 0;
	for (uint64_t seed = 0; seed < TRIALS; seed++) {
		AUTO_HISTORY struct history history = { .noise = 0.15, .random = { seed } };
		search(&history);
		with_findings += history.findings.count > 0;
	}
	printf("# no step: %d of %d have a finding\n", with_findings, TRIALS);
	CU_ASSERT(with_findings <= TRIALS * 0.005);
}

TEST(an_exact_count_takes_the_builds_of_a_binary_search)
{
	for (size_t culprit = 1; culprit < COMMITS; culprit++) {
		AUTO_HISTORY struct history history = { 0 };
		add_step(&history, culprit, 0.5);
		search(&history);
		CU_ASSERT(history.findings.count == 1 && builds_of(&history) == 8);
		CU_ASSERT(found(&history, 0, FINDING_COMMIT, culprit - 1, culprit));
	}
}

TEST(two_steps_are_both_found_in_order)
{
	static const double sizes[][2] = { { 0.1, 0.1 }, { 0.05, 0.6 }, { 0.6, 0.05 } };
	for (uint64_t seed = 0; seed < 300; seed++) {
		AUTO_HISTORY struct history history = { .noise = 0.03, .random = { seed } };
		size_t first = 1 + seed % 40, second = first + 1 + seed % 23;
		add_step(&history, first, sizes[seed % 3][0]);
		add_step(&history, second, sizes[seed % 3][1]);
		search(&history);
		size_t named[3] = { 0 }, count = 0;
		for (size_t i = 0; i < history.findings.count && count < 3; i++)
			if (history.findings.items[i].kind == FINDING_COMMIT)
				named[count++] = history.findings.items[i].to;
		CU_ASSERT(count == 2 && named[0] == first && named[1] == second);
	}
}

TEST(a_step_that_was_undone_does_not_hide_the_one_that_lasts)
{
	for (uint64_t seed = 0; seed < 300; seed++) {
		AUTO_HISTORY struct history history = { .noise = 0.03, .random = { seed } };
		size_t first = 1 + seed % 30, lasting = 45 + seed % 19;
		double size = seed % 2 ? 0.6 : 0.1;
		add_step(&history, first, size);
		add_step(&history, 33 + seed % 11, -size);
		add_step(&history, lasting, 0.3);
		search(&history);
		size_t standing = 0;
		for (size_t i = 0; i < history.findings.count; i++) {
			if (history.findings.items[i].undone)
				continue;
			standing++;
			CU_ASSERT(found(&history, i, FINDING_COMMIT, lasting - 1, lasting));
		}
		CU_ASSERT(standing == 1);
	}
}

TEST(a_drift_names_no_commit)
{
	for (uint64_t seed = 0; seed < 200; seed++) {
		AUTO_HISTORY struct history history = { .noise = 0.03, .random = { seed } };
		for (size_t commit = 1; commit < COMMITS; commit++)
			add_step(&history, commit, seed % 2 ? 0.002 : 0.005);
		search(&history);
		double drift = 0;
		for (size_t i = 0; i < history.findings.count; i++) {
			const struct finding *finding = &history.findings.items[i];
			CU_ASSERT(finding->kind != FINDING_COMMIT);
			drift += finding->kind == FINDING_DRIFT ? finding->reading.shift : 0;
		}
		CU_ASSERT(drift > history.levels[COMMITS - 1] / 2);
	}
}

TEST(broken_commits_widen_the_answer_only_where_they_hide_the_step)
{
	for (size_t culprit = 20; culprit < 45; culprit++) {
		AUTO_HISTORY struct history history = { 0 };
		history.broken[31] = history.broken[32] = history.broken[33] = true;
		add_step(&history, culprit, 0.1);
		search(&history);
		CU_ASSERT(history.findings.count == 1);
		CU_ASSERT(culprit >= 31 && culprit <= 34
				  ? found(&history, 0, FINDING_SKIPPED, 30, 34)
				  : found(&history, 0, FINDING_COMMIT, culprit - 1, culprit));
	}
}
