#include "core/history/steps.h"

#include <math.h>
#include <string.h>

#include "lib/base/alloc.h"
#include "lib/stats/describe.h"
#include "lib/stats/rank.h"

#define NEXT_TO_NOTHING 1e-9 /* stands in for 0, which has no logarithm */
#define PLAUSIBLE 6.0 /* a place is this much less likely than the best, as a logarithm */
#define STEP_MARGIN 4.0 /* standard deviations: the pieces were chosen to fit a step */
enum { SHORTEST_AT_END = 3, SHORTEST_INSIDE = 5, LONGEST_PIECE = 32, SHORT_LEVEL = 10 };

/* A stretch of the values, described so that a fifth at either extreme does not count. */
struct piece {
	size_t start, end;
	double level, squares, kept;
	double strength; /* of the step from the piece before it, as a normal deviate */
};

struct finder {
	const struct steps_request *request;
	double *logs, *sorted;
	struct piece *items;
	size_t count;
};

static struct piece piece_of(const struct finder *finder, size_t start, size_t end)
{
	size_t count = end - start, cut = count / 5;
	double *sorted = memcpy(finder->sorted, finder->logs + start, count * sizeof *sorted);
	stats_sort(sorted, count);
	struct piece piece = { start, end, .kept = (double)(count - 2 * cut) };
	for (size_t i = cut; i < count - cut; i++)
		piece.level += sorted[i] / piece.kept;
	for (size_t i = 0; i < count; i++)
		piece.squares += pow(fmax(sorted[cut], fmin(sorted[count - 1 - cut], sorted[i])) -
					     piece.level,
				     2);
	return piece;
}

static double degrees_of(const struct piece *a, const struct piece *b)
{
	return a->kept + b->kept - 2;
}

static double variance_of(const struct piece *a, const struct piece *b)
{
	return fmax((a->squares + b->squares) / fmax(degrees_of(a, b), 1), 1e-18);
}

static bool passes(const struct finder *finder, double shift)
{
	return fabs(expm1(shift)) > finder->request->threshold * (1 + 1e-9);
}

/* A few bad nights are no level: a short one must be long enough, and wholly on its own side. */
static bool is_level(const struct finder *finder, const struct piece *piece, double other)
{
	size_t length = piece->end - piece->start;
	bool at_end = !piece->start || piece->end == finder->request->count;
	for (size_t i = piece->start; length < SHORT_LEVEL && i < piece->end; i++)
		if (fabs(finder->logs[i] - other) < fabs(finder->logs[i] - piece->level))
			return false;
	return length >= (at_end ? SHORTEST_AT_END : SHORTEST_INSIDE);
}

/* Yuen's t. One that cannot count gets less than 1, in the same order. */
static void weigh(struct finder *finder, size_t number)
{
	if (!number || number >= finder->count)
		return;
	struct piece *b = &finder->items[number], *a = b - 1;
	double shift = b->level - a->level, degrees = fmax(degrees_of(a, b), 1);
	double square = shift * shift / (variance_of(a, b) * (1 / a->kept + 1 / b->kept));
	b->strength = sqrt((degrees - 0.5) * log1p(square / degrees));
	if (!passes(finder, shift) || !is_level(finder, a, b->level) ||
	    !is_level(finder, b, a->level))
		b->strength = fabs(shift) / (1 + fabs(shift));
}

/* How much likelier a value is at the earlier level than at the later, as a logarithm. */
static double lean_of(double value, const struct piece *a, const struct piece *b)
{
	value = fmax(fmin(a->level, b->level), fmin(fmax(a->level, b->level), value));
	return (pow(value - b->level, 2) - pow(value - a->level, 2)) / (2 * variance_of(a, b));
}

/* Moves the border before a piece to where it fits best. */
static void settle(struct finder *finder, size_t number)
{
	if (!number || number >= finder->count)
		return;
	struct piece *b = &finder->items[number], *a = b - 1;
	size_t border = b->start;
	double sum = 0, best = -INFINITY;
	for (size_t i = a->start + 1; i < b->end; i++) {
		sum += lean_of(finder->logs[i - 1], a, b);
		if (sum > best) {
			best = sum;
			border = i;
		}
	}
	if (border != b->start && passes(finder, b->level - a->level)) {
		*a = piece_of(finder, a->start, border);
		*b = piece_of(finder, border, b->end);
	}
}

/* Cuts where the two means differ most, into more pieces than there are levels. */
static void cut(struct finder *finder, size_t start, size_t end)
{
	double total = 0, sum = 0, best = 0, count = (double)(end - start);
	size_t border = 0;
	for (size_t i = start; i < end; i++)
		total += finder->logs[i];
	for (size_t i = start + 1; i + SHORTEST_AT_END <= end; i++) {
		sum += finder->logs[i - 1];
		double left = (double)(i - start), right = count - left;
		double shift = (total - sum) / right - sum / left;
		if (left >= SHORTEST_AT_END && passes(finder, shift) &&
		    shift * shift * left * right > best) {
			best = shift * shift * left * right;
			border = i;
		}
	}
	if (!border && end - start > LONGEST_PIECE)
		border = start + (end - start) / 2;
	if (!border) {
		*ARRAY_ADD(finder->items, finder->count) = piece_of(finder, start, end);
		return;
	}
	cut(finder, start, border);
	cut(finder, border, end);
}

/* Joins the two pieces that differ least, until every step that is left is significant. Several
 * borders can be chosen in more ways than one, so they must pass a higher bound. Short levels
 * cannot reach it however far apart they are, so beside a step that does, a wide one needs only the
 * lower. */
static void join_alike(struct finder *finder)
{
	double places = (double)finder->request->count, rate = finder->request->error_rate;
	double of_one = stats_normal_bound(rate / places);
	double of_several = stats_normal_bound(rate / places / places);
	for (size_t i = 1; i < finder->count; i++)
		weigh(finder, i);
	while (finder->count > 1) {
		struct piece *pieces = finder->items;
		size_t weakest = 1;
		double strongest = 0;
		for (size_t i = 1; i < finder->count; i++) {
			weakest = pieces[i].strength < pieces[weakest].strength ? i : weakest;
			strongest = fmax(strongest, pieces[i].strength);
		}
		const struct piece *b = &pieces[weakest], *a = b - 1;
		bool is_wide = fabs(b->level - a->level) > STEP_MARGIN * sqrt(variance_of(a, b));
		bool is_one = finder->count == 2 || (is_wide && strongest > of_several);
		if (b->strength > (is_one ? of_one : of_several))
			return;
		pieces[weakest - 1] =
			piece_of(finder, pieces[weakest - 1].start, pieces[weakest].end);
		memmove(&pieces[weakest], &pieces[weakest + 1],
			(--finder->count - weakest) * sizeof *pieces);
		settle(finder, weakest - 1);
		settle(finder, weakest);
		for (size_t i = weakest > 2 ? weakest - 2 : 1; i <= weakest + 1; i++)
			weigh(finder, i);
	}
}

/* Whether a straight line through the two pieces' middles fits about as well as a step. */
static bool is_slope(const struct finder *finder, const struct piece *a, const struct piece *b)
{
	double first = (double)(a->start + a->end - 1) / 2;
	double slope = (b->level - a->level) / ((double)(b->start + b->end - 1) / 2 - first);
	double gain = 0;
	for (size_t i = a->start; i < b->end; i++)
		gain += fabs(finder->logs[i] - (i < b->start ? a : b)->level) -
			fabs(finder->logs[i] - a->level - slope * ((double)i - first));
	return gain > -STEP_MARGIN * sqrt(variance_of(a, b));
}

static struct level_step step_between(const struct finder *finder, const struct piece *a,
				      const struct piece *b)
{
	struct level_step step = { b->start, b->start, b->start, exp(a->level), exp(b->level) };
	if (is_slope(finder, a, b))
		return (struct level_step){ step.at,	 a->start + 1, b->end - 1,
					    step.before, step.after,   true };
	double loss = 0;
	for (size_t i = b->start - 1; i > a->start; i--)
		if ((loss += lean_of(finder->logs[i], a, b)) < PLAUSIBLE)
			step.earliest = i;
	loss = 0;
	for (size_t i = b->start; i + 1 < b->end; i++)
		if ((loss -= lean_of(finder->logs[i], a, b)) < PLAUSIBLE)
			step.latest = i + 1;
	return step;
}

static void add_step(struct level_steps *steps, struct level_step step)
{
	struct level_step *last = steps->count ? &steps->items[steps->count - 1] : NULL;
	step.before = step.before < 2 * NEXT_TO_NOTHING ? 0 : step.before;
	step.after = step.after < 2 * NEXT_TO_NOTHING ? 0 : step.after;
	if (last && last->gradual && step.gradual &&
	    (last->after > last->before) == (step.after > step.before)) {
		last->latest = step.latest;
		last->after = step.after;
	} else {
		*ARRAY_ADD(steps->items, steps->count) = step;
	}
}

/* Every jump is a step, and smaller moves that add up to as much are a drift. */
static void find_exact(const struct finder *finder, struct level_steps *steps)
{
	const double *values = finder->request->values, *logs = finder->logs;
	for (size_t i = 1, start = 0; i < finder->request->count; i++) {
		if (passes(finder, logs[i] - logs[i - 1]))
			add_step(steps, (struct level_step){ i, i, i, values[i - 1], values[i] });
		else if (passes(finder, logs[i] - logs[start]))
			add_step(steps, (struct level_step){ i, start + 1, i, values[start],
							     values[i], true });
		else if (values[i] != values[start])
			continue;
		start = i;
	}
}

struct level_steps steps_find(const struct steps_request *request)
{
	AUTO_FREE double *logs = xcalloc(request->count + 1, sizeof *logs);
	AUTO_FREE double *sorted = xcalloc(request->count + 1, sizeof *sorted);
	for (size_t i = 0; i < request->count; i++)
		logs[i] = log(fmax(request->values[i], NEXT_TO_NOTHING));
	struct finder finder = { request, logs, sorted };
	struct level_steps steps = { 0 };
	if (request->exact) {
		find_exact(&finder, &steps);
	} else if (request->count) {
		cut(&finder, 0, request->count);
		join_alike(&finder);
	}
	for (size_t i = 1; i < finder.count; i++)
		add_step(&steps, step_between(&finder, &finder.items[i - 1], &finder.items[i]));
	free(finder.items);
	return steps;
}
