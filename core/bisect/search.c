#include "core/bisect/search.h"

#include <math.h>

#include "lib/base/alloc.h"

#define SURE_ENOUGH 0.98 /* of a gap, to build a commit inside it */
#define MOST_EVIDENCE 6.0 /* from one probe, as a logarithm of odds */
#define CLEAR 3.0 /* standard errors */
enum {
	FEWEST_ROUNDS = 10, /* of a probe; each return to a commit doubles them */
	MOST_PROBES = 6, /* of one commit in one stretch */
	MOST_REFUTALS = 3,
	DRIFT_DEPTH = 3,
	BUILDS_PER_HALVING = 6,
};

struct searcher {
	const struct search *search;
	struct findings *findings;
	bool *tried, *broken; /* by place */
	size_t builds_left;
	bool stopped;
	bool mirrored; /* it looks for where the figure got better */
};

/* A mean of readings, each weighted by its precision. */
struct pool {
	double sum, weight;
};

struct probed {
	int probes;
	double evidence; /* the logarithm of the odds that it is already worse */
	struct pool before, after; /* against the stretch's two ends */
};

struct stretch {
	size_t from, to;
	struct reading whole;
	int even_splits; /* how many in a row led here */
	struct probed *commits; /* by place in the whole line */
};

/* Two neighbours among the commits that have been measured. */
struct gap {
	size_t from, to;
	double chance; /* that the step lies in it */
	size_t doubtful; /* the probed commit whose side is least sure */
};

static void search_stretch(struct searcher *searcher, struct stretch stretch);

static struct reading mirror_image(struct reading reading)
{
	return (struct reading){ -reading.shift, reading.error, reading.better, reading.worse,
				 reading.id };
}

static bool ask(struct searcher *searcher, struct question question, struct reading *reading)
{
	const struct search *search = searcher->search;
	enum answer_kind answer =
		searcher->stopped ? ANSWER_STOP : search->ask(&question, reading, search->context);
	searcher->stopped = answer == ANSWER_STOP;
	if (answer == ANSWER_READING && searcher->mirrored)
		*reading = mirror_image(*reading);
	return answer == ANSWER_READING;
}

static void add_finding(struct searcher *searcher, enum finding_kind kind, size_t from, size_t to,
			struct reading reading)
{
	struct findings *findings = searcher->findings;
	*ARRAY_ADD(findings->items, findings->count) = (struct finding){ kind, from, to, reading };
}

static bool is_clear(struct reading reading, double least)
{
	return reading.shift >= least && reading.shift > CLEAR * reading.error;
}

static void pool_add(struct pool *pool, struct reading reading)
{
	double weight = 1 / fmax(reading.error * reading.error, 1e-18);
	pool->sum += weight * reading.shift;
	pool->weight += weight;
}

static struct reading pool_mean(struct pool pool)
{
	return (struct reading){ pool.sum / pool.weight, 1 / sqrt(pool.weight) };
}

/* Student's t with 4 degrees of freedom, whose tails allow for a reading that is far off. */
static double log_density(double distance, double error)
{
	return -2.5 * log1p(pow(distance / error, 2) / 4) - log(error);
}

/* The logarithm of the odds that a reading holds the whole step, against none of it. */
static double evidence_of(struct reading reading, struct reading whole)
{
	double shift = fmax(0, fmin(whole.shift, reading.shift));
	double error = fmax(reading.error, whole.shift / 20);
	return log_density(shift - whole.shift, hypot(error, whole.error)) -
	       log_density(shift, error);
}

static void probe(struct searcher *searcher, struct stretch *stretch, size_t place)
{
	struct probed *commit = &stretch->commits[place];
	int rounds = FEWEST_ROUNDS << commit->probes++;
	struct question first = { QUESTION_PROBE, stretch->from, place, rounds };
	struct question second = { QUESTION_PROBE, place, stretch->to, rounds };
	struct reading before, after;
	searcher->builds_left -= !searcher->tried[place];
	searcher->tried[place] = true;
	bool measured = ask(searcher, first, &before);
	double evidence = measured ? evidence_of(before, stretch->whole) : 0;
	/* A commit that is surely level with the first end needs no comparison with the other. */
	bool needs_second = evidence > -MOST_EVIDENCE;
	if (!measured || (needs_second && !ask(searcher, second, &after))) {
		searcher->broken[place] = true;
		*commit = (struct probed){ 0 };
		return;
	}
	pool_add(&commit->before, before);
	if (needs_second) {
		evidence -= evidence_of(after, stretch->whole);
		pool_add(&commit->after, after);
	}
	commit->evidence += fmax(-MOST_EVIDENCE, fmin(MOST_EVIDENCE, evidence));
}

/* At first, each commit is as likely as any other to be the first that is worse. */
static struct gap likeliest_gap(const struct stretch *stretch)
{
	double level = 0, top = 0, total = 0;
	for (size_t i = stretch->from + 1; i < stretch->to; i++)
		top = fmax(top, level -= stretch->commits[i].evidence);
	level = 0;
	for (size_t i = stretch->from; i < stretch->to; i++)
		total += exp((level -= stretch->commits[i].evidence) - top);

	struct gap best = { 0 };
	double passed = 0, least_sure = INFINITY;
	level = 0;
	for (size_t from = stretch->from, to = from + 1; to <= stretch->to; to++) {
		if (to < stretch->to && !stretch->commits[to].probes)
			continue;
		double chance = (double)(to - from) * exp(level - top) / total;
		if (chance > best.chance)
			best = (struct gap){ from, to, chance, best.doubtful };
		passed += chance;
		if (to < stretch->to && fabs(passed - 0.5) < least_sure) {
			least_sure = fabs(passed - 0.5);
			best.doubtful = to;
		}
		level -= stretch->commits[to].evidence;
		from = to;
	}
	return best;
}

/* A commit that is built already, or the middle of the longest run of untried ones; else 0. */
static size_t next_inside(const struct searcher *searcher, struct gap gap)
{
	size_t best = 0, longest = 0;
	for (size_t place = gap.from + 1, run = 0; place < gap.to; place++) {
		if (searcher->tried[place] && !searcher->broken[place])
			return place;
		run = searcher->tried[place] ? 0 : run + 1;
		if (run > longest) {
			longest = run;
			best = place - run / 2;
		}
	}
	return best;
}

/* A part of a stretch that may hold some of its change. */
static void search_part(struct searcher *searcher, size_t from, size_t to, int even_splits)
{
	struct reading part;
	if (from == to || !ask(searcher, (struct question){ QUESTION_VERDICT, from, to }, &part))
		return;
	if (part.worse && even_splits < DRIFT_DEPTH)
		search_stretch(searcher, (struct stretch){ from, to, part, even_splits });
	else if (part.worse || is_clear(part, searcher->search->threshold / 4))
		add_finding(searcher, FINDING_DRIFT, from, to, part);
}

static bool split_if_between(struct searcher *searcher, const struct stretch *stretch, size_t place)
{
	const struct probed *commit = &stretch->commits[place];
	if (!commit->after.weight)
		return false;
	struct reading before = pool_mean(commit->before), after = pool_mean(commit->after);
	double sum = before.shift + after.shift;
	if (!is_clear(before, sum / 4) || !is_clear(after, sum / 4))
		return false;
	double share = (double)(place - stretch->from) / (double)(stretch->to - stretch->from);
	int even_splits = fabs(before.shift / sum - share) < 0.15 ? stretch->even_splits + 1 : 0;
	size_t earlier = searcher->findings->count;
	search_part(searcher, stretch->from, place, even_splits);
	search_part(searcher, place, stretch->to, even_splits);
	if (searcher->findings->count == earlier)
		add_finding(searcher, FINDING_UNRESOLVED, stretch->from, stretch->to,
			    stretch->whole);
	return true;
}

/* Where the figure is better again after a step, another step may follow, and be the one that
 * lasts.
 */
static void search_past_recovery(struct searcher *searcher, size_t from, size_t to)
{
	struct reading rest;
	if (searcher->mirrored || to - from < 2 ||
	    !ask(searcher, (struct question){ QUESTION_VERDICT, from, to }, &rest) || !rest.better)
		return;
	struct findings *findings = searcher->findings, recoveries = { 0 };
	searcher->findings = &recoveries;
	searcher->mirrored = true;
	search_stretch(searcher, (struct stretch){ from, to, mirror_image(rest) });
	searcher->mirrored = false;
	searcher->findings = findings;
	if (recoveries.count)
		search_part(searcher, recoveries.items[recoveries.count - 1].to, to, 0);
	free(recoveries.items);
}

/* Whether the probes of a part already show that it holds no step. Proving it the same would take
 * more runs than the rest of the search. */
static bool is_level(const struct searcher *searcher, struct pool probes)
{
	if (!probes.weight)
		return false;
	double threshold = searcher->search->threshold;
	struct reading part = pool_mean(probes);
	return part.shift < threshold / 2 && part.shift + CLEAR * part.error < 2 * threshold;
}

/* A step just under the threshold is named too, if it is most of a change that is over it. */
static bool confirm(struct searcher *searcher, const struct stretch *stretch, struct gap gap)
{
	struct reading step;
	if (!ask(searcher, (struct question){ QUESTION_CONFIRMATION, gap.from, gap.to }, &step) ||
	    !(step.worse || is_clear(step, stretch->whole.shift * 3 / 4)))
		return false;
	double rest = stretch->whole.shift - step.shift;
	bool leaves_more = rest > searcher->search->threshold / 2;
	if (leaves_more && !is_level(searcher, stretch->commits[gap.from].before))
		search_part(searcher, stretch->from, gap.from, 0);
	add_finding(searcher, gap.to - gap.from == 1 ? FINDING_COMMIT : FINDING_SKIPPED, gap.from,
		    gap.to, step);
	if (leaves_more && !is_level(searcher, stretch->commits[gap.to].after))
		search_part(searcher, gap.to, stretch->to, 0);
	else if (-rest > searcher->search->threshold + hypot(step.error, stretch->whole.error))
		search_past_recovery(searcher, gap.to, stretch->to);
	return true;
}

/* Names the narrowest range that a fresh comparison bears out, if any does. */
static void give_up(struct searcher *searcher, const struct stretch *stretch)
{
	size_t from = stretch->from, to = stretch->to;
	for (size_t i = from + 1; i < to && stretch->commits[i].evidence < MOST_EVIDENCE / 2; i++)
		if (stretch->commits[i].evidence <= -MOST_EVIDENCE)
			from = i;
	for (size_t i = to - 1; i > from && stretch->commits[i].evidence > -MOST_EVIDENCE / 2; i--)
		if (stretch->commits[i].evidence >= MOST_EVIDENCE)
			to = i;
	struct reading again;
	struct question whole = { QUESTION_VERDICT, stretch->from, stretch->to };
	if ((from != whole.from || to != whole.to) &&
	    ask(searcher, (struct question){ QUESTION_VERDICT, from, to }, &again) && again.worse &&
	    again.shift > stretch->whole.shift / 2)
		add_finding(searcher, FINDING_UNRESOLVED, from, to, again);
	else if (ask(searcher, whole, &again) && again.worse)
		add_finding(searcher, FINDING_UNRESOLVED, whole.from, whole.to, again);
}

static void search_stretch(struct searcher *searcher, struct stretch stretch)
{
	AUTO_FREE struct probed *commits = xcalloc(stretch.to + 1, sizeof *commits);
	stretch.commits = commits;
	for (int refutals = 0; refutals < MOST_REFUTALS && !searcher->stopped;) {
		struct gap gap = likeliest_gap(&stretch);
		size_t place = gap.chance < SURE_ENOUGH ? gap.doubtful : next_inside(searcher, gap);
		if (!place && confirm(searcher, &stretch, gap))
			return;
		if (!place) {
			/* One of the two was put on the wrong side. */
			commits[gap.from].evidence = commits[gap.to].evidence = 0;
			refutals++;
			continue;
		}
		if (commits[place].probes == MOST_PROBES ||
		    (!searcher->tried[place] && !searcher->builds_left))
			break;
		probe(searcher, &stretch, place);
		if (split_if_between(searcher, &stretch, place))
			return;
	}
	give_up(searcher, &stretch);
}

/* A step is undone if the figure is back at its earlier level before the next step. */
static void mark_undone(struct searcher *searcher, struct reading whole)
{
	struct findings *findings = searcher->findings;
	double excess = -whole.shift;
	for (size_t i = 0; i < findings->count; i++)
		excess += findings->items[i].reading.shift;
	for (size_t i = 0; i + 1 < findings->count; i++) {
		struct finding *step = &findings->items[i];
		struct question question = { QUESTION_VERDICT, step->from, step[1].from };
		struct reading left;
		step->undone = step->kind == FINDING_COMMIT && step->to < question.to &&
			       excess > step->reading.shift / 2 && ask(searcher, question, &left) &&
			       !left.worse && left.shift + CLEAR * left.error < step->reading.shift;
	}
}

bool search_run(const struct search *search, struct reading whole, struct findings *findings)
{
	AUTO_FREE bool *tried = xcalloc(search->count, sizeof *tried);
	AUTO_FREE bool *broken = xcalloc(search->count, sizeof *broken);
	size_t halvings = (size_t)ceil(log2((double)search->count));
	struct searcher searcher = { search, findings, tried, broken,
				     BUILDS_PER_HALVING * halvings };
	search_stretch(&searcher, (struct stretch){ 0, search->count - 1, whole });
	mark_undone(&searcher, whole);
	return !searcher.stopped;
}
