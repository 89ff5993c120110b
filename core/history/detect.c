/* The changes of stored runs, each found among the points of one setting. */
#include <math.h>
#include <string.h>

#include "core/history/steps.h"
#include "core/history/stored.h"
#include "lib/base/text.h"
#include "lib/stats/describe.h"

enum { NEAR_A_BREAK = 5 }; /* how many points on either side give its levels */

struct detector {
	struct history *history;
	bool names_count; /* CI gives a new name to the host of every job */
	uint32_t *machines; /* by run: the same for the same host, version and state of the tree */
	size_t series;
};

/* A series' points of one setting. */
struct group {
	const struct history_point *first;
	double *values;
	size_t *runs, count, run_count;
};

static void number_machines(struct detector *detector)
{
	struct history *history = detector->history;
	CLEANUP(intern_free) struct intern names = { 0 };
	EACH(run, history->runs)
		intern_add(&names, run->hostname, strlen(run->hostname));
	detector->names_count = names.count <= 2 || names.count <= history->runs.count / 2;
	EACH(run, history->runs) {
		AUTO_FREE char *text =
			xasprintf("%s\n%s\n%s\n%d", run->host, run->version,
				  detector->names_count ? run->hostname : "", run->dirty);
		detector->machines[run - history->runs.items] = history_text_number(history, text);
	}
}

/* Each line of the two texts is a key and its value. */
static void add_changed_keys(struct strlist *keys, const char *text, const char *other)
{
	AUTO_STRLIST struct strlist lines = { 0 }, others = { 0 };
	strlist_add_split(&lines, text, '\n');
	strlist_add_split(&others, other, '\n');
	EACH(line, lines) {
		AUTO_FREE char *key = xstrndup(*line, strcspn(*line, " "));
		if (!strlist_contains(&others, *line) && !strlist_contains(keys, key))
			strlist_add(keys, key);
	}
}

static struct history_break break_between(const struct detector *detector,
					  const struct history_point *old,
					  const struct history_point *new)
{
	const struct history *history = detector->history;
	const struct history_run *a = &history->runs.items[old->run];
	const struct history_run *b = &history->runs.items[new->run];
	size_t run = new->run;
	if (!str_equal(a->host, b->host))
		return (struct history_break){ run, "host",
					       xasprintf("%s → %s", a->host, b->host) };
	if (detector->names_count && !str_equal(a->hostname, b->hostname))
		return (struct history_break){ run, "host",
					       xasprintf("%s → %s", a->hostname, b->hostname) };
	if (!str_equal(a->version, b->version))
		return (struct history_break){
			run, "tool", xasprintf("profrun %s → %s", a->version, b->version)
		};
	if (old->tool != new->tool)
		return (struct history_break){ run, "tool",
					       xasprintf("%s → %s",
							 history_text(history, old->tool),
							 history_text(history, new->tool)) };
	if (old->catalog == new->catalog)
		return (struct history_break){ run, "edits",
					       xasprintf("the tree has %suncommitted edits",
							 b->dirty ? "" : "no more ") };
	const char *was = history_text(history, old->catalog);
	const char *now = history_text(history, new->catalog);
	AUTO_STRLIST struct strlist keys = { 0 };
	add_changed_keys(&keys, now, was);
	add_changed_keys(&keys, was, now);
	AUTO_FREE char *listed = strlist_join(&keys, ", ");
	return (struct history_break){ run, "catalog", xasprintf("a workload's %s", listed) };
}

/* Takes it over. `moved` may be NULL. */
static void add_break(struct history *history, struct history_break new,
		      const struct history_change *moved)
{
	struct history_break *mark = NULL;
	EACH(known, history->breaks)
		if (known->run == new.run && str_equal(known->detail, new.detail))
			mark = known;
	if (mark)
		free(new.detail);
	else
		*(mark = ARRAY_ADD(history->breaks.items, history->breaks.count)) = new;
	if (moved)
		*ARRAY_ADD(mark->items, mark->count) = *moved;
}

static bool is_large(const struct history_series *series, const struct history_change *change)
{
	return fabs(change->after - change->before) >
	       fmax(series->resolution, series->threshold * fabs(change->before));
}

/* Where the setting of `new` is first seen, after a point of `old`. */
static void mark_break(const struct detector *detector, const struct group *old,
		       const struct group *new)
{
	struct history *history = detector->history;
	double values[NEAR_A_BREAK];
	size_t end = 0, run = new->first->run;
	while (end < old->count && old->runs[end] < run)
		end++;
	size_t count = end < NEAR_A_BREAK ? end : NEAR_A_BREAK;
	memcpy(values, old->values + end - count, count * sizeof *values);
	struct history_change moved = {
		detector->series, run,	      old->runs[end - 1], run, stats_median(values, count),
		.low = NAN,	  .high = NAN
	};
	count = new->count < NEAR_A_BREAK ? new->count : NEAR_A_BREAK;
	moved.after = stats_median(memcpy(values, new->values, count * sizeof *values), count);
	add_break(history, break_between(detector, new->first - 1, new->first),
		  is_large(&history->series.items[moved.series], &moved) ? &moved : NULL);
}

/* Hosts that take turns each see the same change, and together they place it better. */
static bool join_known(struct history *history, size_t first, const struct history_change *change)
{
	for (size_t i = first; i < history->changes.count; i++) {
		struct history_change *known = &history->changes.items[i];
		if (known->good >= change->bad || change->good >= known->bad ||
		    (known->after > known->before) != (change->after > change->before))
			continue;
		known->good = known->good > change->good ? known->good : change->good;
		known->bad = known->bad < change->bad ? known->bad : change->bad;
		known->run = known->run < change->run ? known->run : change->run;
		known->run = known->run > known->good ? known->run : known->good + 1;
		return true;
	}
	return false;
}

static void add_changes(const struct detector *detector, const struct group *group,
			size_t first_change)
{
	struct history *history = detector->history;
	const struct history_series *series = &history->series.items[detector->series];
	for (size_t i = 0; i < group->count; i++)
		if (group->values[i] < 0)
			return;
	double share = (double)group->count / (double)series->count / (double)history->series.count;
	struct level_steps steps = steps_find(
		&(struct steps_request){ group->values, group->count, series->exact,
					 series->threshold, HISTORY_ERROR_RATE * share });
	AUTO_FREE struct level_step *items = steps.items;
	AUTO_FREE struct history_change *own = NULL;
	size_t own_count = 0;
	for (const struct level_step *step = items; steps.count--; step++) {
		struct history_change change = { detector->series,
						 group->runs[step->at],
						 group->runs[step->earliest - 1],
						 group->runs[step->latest],
						 step->before,
						 step->after,
						 NAN,
						 NAN,
						 step->gradual };
		const char *good = history->runs.items[change.good].commit;
		if (!is_large(series, &change))
			continue;
		if (good && str_equal(good, history->runs.items[change.bad].commit))
			add_break(
				history,
				(struct history_break){
					change.run, "unknown",
					xstrdup("figures moved while the commit stayed the same") },
				&change);
		else if (!join_known(history, first_change, &change))
			*ARRAY_ADD(own, own_count) = change;
	}
	for (size_t i = 0; i < own_count; i++)
		*ARRAY_ADD(history->changes.items, history->changes.count) = own[i];
}

static void detect_in_series(const struct detector *detector)
{
	struct history *history = detector->history;
	const struct history_series *series = &history->series.items[detector->series];
	CLEANUP(intern_free) struct intern settings = { 0 };
	AUTO_FREE struct group *groups = xcalloc(series->count + 1, sizeof *groups);
	AUTO_FREE uint32_t *numbers = xcalloc(series->count + 1, sizeof *numbers);
	for (size_t i = 0; i < series->count; i++) {
		const struct history_point *point = &series->items[i];
		const uint32_t key[] = { detector->machines[point->run], point->catalog,
					 point->tool };
		struct group *group = &groups[numbers[i] = intern_add(&settings, key, sizeof key)];
		group->first = group->first ? group->first : point;
		*ARRAY_ADD(group->values, group->count) = point->value;
		*ARRAY_ADD(group->runs, group->run_count) = point->run;
	}
	size_t first_change = history->changes.count;
	for (size_t i = 0; i < settings.count; i++) {
		add_changes(detector, &groups[i], first_change);
		if (i)
			mark_break(detector, &groups[numbers[groups[i].first - series->items - 1]],
				   &groups[i]);
	}
	for (size_t i = 0; i < settings.count; i++) {
		free(groups[i].values);
		free(groups[i].runs);
	}
}

void history_detect(struct history *history)
{
	AUTO_FREE uint32_t *machines = xcalloc(history->runs.count + 1, sizeof *machines);
	struct detector detector = { history, .machines = machines };
	number_machines(&detector);
	for (; detector.series < history->series.count; detector.series++)
		detect_in_series(&detector);
	history_finish(history);
}
