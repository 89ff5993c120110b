#include "core/compare/movers.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "core/compare/verdict.h"
#include "lib/base/text.h"
#include "lib/heap/site.h"
#include "lib/stats/rank.h"

enum { CHANGE_LIMIT = 5, RUST_HASH_DIGITS = 16 };
#define LEAST_OF_LARGEST 0.02 /* a move smaller than this share of the largest is left out */

/* One side's frames, by number. */
struct frames {
	const struct profile *profile;
	struct strlist names; /* stable */
	const char **called; /* the names of those that are not inlined, sorted */
	size_t called_count;
	bool *is_passed_over; /* or NULL */
	bool *is_part_of_caller;
};

/* A stack's cost, or a sum of those; [0] is the baseline's and [1] the candidate's. */
struct cost {
	const char *function, *caller;
	const char *host, *host_caller; /* what holds its code on either side; often itself */
	double values[2], samples[2];
	double margin; /* of the difference, if it is sampled */
};

struct costs {
	struct cost *items;
	size_t count;
};

/* Cuts a last ".isra.0", ".cold" or the like, which a compiler gives to its clones. */
static bool cut_clone_suffix(char *name)
{
	static const char *const suffixes[] = { ".isra", ".constprop", ".part",
						".cold", ".lto_priv",  ".llvm" };
	size_t length = strlen(name), end = length;
	while (end && isdigit((unsigned char)name[end - 1]))
		end--;
	end = end && end < length && name[end - 1] == '.' ? end - 1 : length;
	for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
		size_t size = strlen(suffixes[i]);
		if (end > size && str_starts(name + end - size, suffixes[i])) {
			name[end - size] = '\0';
			return true;
		}
	}
	return false;
}

char *movers_stable_name(const char *function)
{
	/* A demangled clone, and the offset of code that has no symbol. */
	static const char *const markers[] = { " [clone ", "+0x" };
	char *name = xasprintf("%s", str_starts(function, "0x") ? "[unknown]" : function);
	for (size_t i = 0; i < COUNT_OF(markers); i++) {
		char *found = strstr(name, markers[i]);
		if (found && found != name)
			*found = '\0';
	}
	while (cut_clone_suffix(name))
		continue;
	char *hash = strrchr(name, 'h');
	if (hash && hash - name > 2 && str_starts(hash - 2, "::") &&
	    strlen(hash + 1) == RUST_HASH_DIGITS &&
	    strspn(hash + 1, "0123456789abcdef") == RUST_HASH_DIGITS)
		hash[-2] = '\0';
	return name;
}

size_t movers_find_column(const struct profile *profile, const char *name)
{
	size_t i = 0;
	while (i < profile->column_count && !str_equal(profile->columns[i].name, name))
		i++;
	return i;
}

static int by_text(const void *left, const void *right)
{
	return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static struct frames frames_of(const struct profile *profile)
{
	struct frames frames = { profile, .is_passed_over = profile_runtime_frames(profile) };
	frames.called = xcalloc(profile->frame_count + 1, sizeof *frames.called);
	for (size_t i = 0; i < profile->frame_count; i++) {
		strlist_add_owned(&frames.names, movers_stable_name(profile->frames[i].function));
		if (!profile->frames[i].inlined)
			frames.called[frames.called_count++] = frames.names.items[i];
	}
	qsort(frames.called, frames.called_count, sizeof *frames.called, by_text);
	return frames;
}

/* A lane may not see inlined frames, so a function that the other side never calls counts too. */
static void find_inlined(struct frames *frames, const struct frames *other)
{
	const struct profile *profile = frames->profile;
	frames->is_part_of_caller = xcalloc(profile->frame_count + 1, sizeof(bool));
	for (size_t i = 0; i < profile->frame_count; i++)
		frames->is_part_of_caller[i] =
			profile->frames[i].inlined ||
			!bsearch(&frames->names.items[i], other->called, other->called_count,
				 sizeof *other->called, by_text);
}

static void frames_free(struct frames *frames)
{
	strlist_free(&frames->names);
	free(frames->called);
	free(frames->is_passed_over);
	free(frames->is_part_of_caller);
}

/* From a place in the stack outwards, the first that is not passed over; or the stack's depth. */
static size_t next_own(const struct frames *frames, const struct profile_stack *stack, size_t place)
{
	while (place < stack->depth && frames->is_passed_over &&
	       frames->is_passed_over[stack->frames[place]])
		place++;
	return place;
}

/* A wait ends in the system's libraries, and the user wants to know who asked for it. */
static size_t find_waiter(const struct frames *frames, const struct profile_stack *stack,
			  size_t first)
{
	for (size_t place = first; place < stack->depth; place++) {
		const struct profile_frame *frame = &frames->profile->frames[stack->frames[place]];
		if (!heap_is_runtime_frame(&(struct profrun_frame){ .function = frame->function,
								    .file = frame->file,
								    .module = frame->module }))
			return place;
	}
	return first;
}

static const char *name_at(const struct frames *frames, const struct profile_stack *stack,
			   size_t place, const char *fallback)
{
	return place < stack->depth ? strlist_words(&frames->names)[stack->frames[place]]
				    : fallback;
}

static struct cost cost_of(const struct frames *frames, const struct profile_stack *stack,
			   bool is_wait)
{
	size_t leaf = next_own(frames, stack, 0);
	leaf = leaf < stack->depth ? leaf : 0;
	size_t caller =
		is_wait ? find_waiter(frames, stack, leaf + 1) : next_own(frames, stack, leaf + 1);
	size_t host = leaf;
	for (size_t outer; !is_wait && (outer = next_own(frames, stack, host + 1)) < stack->depth &&
			   frames->is_part_of_caller[stack->frames[host]];)
		host = outer;
	return (struct cost){
		.function = name_at(frames, stack, leaf, "[unknown]"),
		.caller = name_at(frames, stack, caller, ""),
		.host = name_at(frames, stack, host, "[unknown]"),
		.host_caller = name_at(frames, stack, next_own(frames, stack, host + 1), ""),
	};
}

static void add_costs(struct costs *costs, const struct frames *frames, size_t side,
		      const struct movers_request *request)
{
	const struct profile *profile = frames->profile;
	size_t column = movers_find_column(profile, request->column);
	size_t samples = movers_find_column(profile, "samples");
	for (size_t i = 0; i < profile->stack_count; i++) {
		const struct profile_stack *stack = &profile->stacks[i];
		struct cost *cost = ARRAY_ADD(costs->items, costs->count);
		*cost = cost_of(frames, stack, request->are_waits);
		cost->values[side] = (double)stack->values[column];
		if (samples < profile->column_count)
			cost->samples[side] = (double)stack->values[samples];
	}
}

static double difference(const struct cost *cost)
{
	return cost->values[1] - cost->values[0];
}

/* Counts of samples are taken as Poisson. It is 0 for a cost that is not sampled. */
static double standard_error(const struct cost *cost)
{
	double variance = 0;
	for (size_t side = 0; side < 2; side++)
		if (cost->samples[side] > 0)
			variance += pow(cost->values[side], 2) / cost->samples[side];
	return sqrt(variance);
}

static int by_host(const void *left, const void *right)
{
	return strcmp(((const struct cost *)left)->host, ((const struct cost *)right)->host);
}

static int by_names(const void *left, const void *right)
{
	const struct cost *a = left, *b = right;
	int order = strcmp(a->function, b->function);
	return order ? order : strcmp(a->caller, b->caller);
}

static int by_movement(const void *left, const void *right)
{
	double a = fabs(difference(left)), b = fabs(difference(right));
	return a == b ? by_names(left, right) : (a < b) - (a > b);
}

static void add_cost(struct cost *sum, const struct cost *cost)
{
	for (size_t side = 0; side < 2; side++) {
		sum->values[side] += cost->values[side];
		sum->samples[side] += cost->samples[side];
	}
}

/* Where a function and what is inlined into it moved in opposite directions, cost has only changed
 * its name. They are then told as one, unless the inlined code's move is far the larger. */
static void settle_host(struct costs group)
{
	struct cost own = { 0 }, inlined = { 0 };
	EACH(cost, group)
		add_cost(str_equal(cost->function, cost->host) ? &own : &inlined, cost);
	if (difference(&own) * difference(&inlined) >= 0 ||
	    fabs(difference(&own)) < standard_error(&own))
		return;
	bool as_one = fabs(difference(&own)) >= fabs(difference(&inlined)) / 4;
	EACH(cost, group) {
		if (as_one) {
			cost->function = cost->host;
			cost->caller = cost->host_caller;
		} else if (str_equal(cost->function, cost->host)) {
			cost->values[0] = cost->values[1] = 0;
		}
	}
}

static void settle_inlining(struct costs *costs)
{
	qsort(costs->items, costs->count, sizeof *costs->items, by_host);
	for (size_t start = 0, end = 0; start < costs->count; start = end) {
		while (end < costs->count && by_host(&costs->items[start], &costs->items[end]) == 0)
			end++;
		settle_host((struct costs){ costs->items + start, end - start });
	}
}

/* Leaves one cost for each function, with the caller under which it moved most. With `by_caller`,
 * it leaves one for each of its callers. */
static void sum_by_function(struct costs *costs, bool by_caller)
{
	qsort(costs->items, costs->count, sizeof *costs->items, by_names);
	const struct cost *next = costs->items, *end = next + costs->count;
	for (costs->count = 0; next < end;) {
		struct cost function = { .function = next->function, .caller = "" };
		for (double most = 0; next < end && str_equal(next->function, function.function);) {
			struct cost call = *next++;
			for (; next < end && by_names(next, &call) == 0; next++)
				add_cost(&call, next);
			add_cost(&function, &call);
			if (by_caller) {
				function.caller = call.caller;
				break;
			}
			if (fabs(difference(&call)) > most) {
				most = fabs(difference(&call));
				function.caller = call.caller;
			}
		}
		costs->items[costs->count++] = function;
	}
}

static struct change change_of(const struct cost *cost, const struct movers_request *request)
{
	const struct profile *profile = request->profiles[1];
	const char *unit = profile->columns[movers_find_column(profile, request->column)].unit;
	bool sampled = cost->margin > 0;
	return (struct change){
		.function = xstrdup(cost->function),
		.caller = *cost->caller ? xstrdup(cost->caller) : NULL,
		.lane = xstrdup(request->lane),
		.column = xstrdup(request->column),
		.unit = xstrdup(unit ? unit : ""),
		.baseline_value = cost->values[0],
		.candidate_value = cost->values[1],
		.difference = difference(cost),
		.low = sampled ? floor(difference(cost) - cost->margin) : NAN,
		.high = sampled ? ceil(difference(cost) + cost->margin) : NAN,
	};
}

struct changes movers_find(const struct movers_request *request)
{
	CLEANUP(frames_free) struct frames before = frames_of(request->profiles[0]);
	CLEANUP(frames_free) struct frames after = frames_of(request->profiles[1]);
	find_inlined(&before, &after);
	find_inlined(&after, &before);
	struct costs costs = { 0 };
	add_costs(&costs, &before, 0, request);
	add_costs(&costs, &after, 1, request);
	AUTO_FREE struct cost *items = costs.items;
	struct changes changes = { 0 };
	if (!items)
		return changes;
	settle_inlining(&costs);
	sum_by_function(&costs, request->are_waits);
	qsort(items, costs.count, sizeof *items, by_movement);

	/* The largest are picked from all the functions, so the error rate is divided among all. */
	double z = stats_normal_bound(VERDICT_ERROR_RATE / (double)costs.count);
	double least = fmax(request->least, fabs(difference(items)) * LEAST_OF_LARGEST);
	EACH(cost, costs) {
		cost->margin = z * standard_error(cost);
		if (changes.count < CHANGE_LIMIT &&
		    fabs(difference(cost)) > fmax(least, cost->margin))
			*ARRAY_ADD(changes.items, changes.count) = change_of(cost, request);
	}
	return changes;
}
