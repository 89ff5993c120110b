#include "core/run/layout_rounds.h"

#include <math.h>

#include "core/compare/checkpoints.h"
#include "core/compare/layouts.h"
#include "core/run/layout_attempt.h"
#include "core/run/layout_setup.h"
#include "lib/base/file.h"
#include "lib/stats/describe.h"

enum {
	TIME_FACTOR = 4, /* the stage may take this many times as long as the timed rounds */
	BUILD_SLOWNESS = 3, /* a link may have been this much slower among a build's other jobs */
	REPEAT_LIMIT = 16, /* of rounds that a layout gets because its links were slow */
	STACK_SHIFT_LIMIT = 4096,
};
#define RANDOM_STAGE SIZE_MAX /* apart from the timed rounds' and the lanes' */

struct layout_side {
	struct trial *trial;
	enum layout_need need;
	struct code_files files;
	size_t named_count; /* the first of `files`; the others it was seen to open */
	struct code_files resident; /* of what its hooks have left running */
	struct layout_copy copy;
	bool takes_part;
};

struct stage {
	struct group *group;
	struct layout_side *items; /* the baseline first */
	size_t count;
	struct random random; /* for the layouts, which the number of rounds must not change */
	struct random order;
	int64_t done, least_repeats, began_ns;
	double allowed_seconds;
};

static double seconds_since(int64_t start_ns)
{
	return (double)(clock_monotonic_ns() - start_ns) / NS_PER_S;
}

static void stage_free(struct stage *stage)
{
	EACH(side, *stage) {
		layout_copy_free(&side->copy);
		code_files_free(&side->files);
		code_files_free(&side->resident);
	}
	free(stage->items);
}

/* `why` ends the sentence "That was not ruled out, because". */
static void leave(struct layout_side *side, const char *why)
{
	side->takes_part = false;
	text_replace(&record_ensure_layouts(side->trial->record)->obstacle, why);
}

static bool can_go_on(struct stage *stage)
{
	size_t sides = 0;
	EACH(side, *stage)
		sides += side->takes_part && trial_can_time(side->trial);
	return stage->items->takes_part && trial_can_time(stage->items->trial) && sides > 1;
}

/* One more execution shows what it runs or loads without naming it. */
static void find_files(struct layout_side *side)
{
	struct trial *trial = side->trial;
	AUTO_FREE char *links = layout_links_of_trial(trial);
	AUTO_STRLIST struct strlist outputs = { 0 }, unnamed = { 0 }, opened = { 0 };
	AUTO_ERROR struct error error = { 0 };
	code_files_add_named(&side->files, &trial->launch, true);
	side->named_count = side->files.count;
	if (trial->hooks.keeper.pid > 0)
		code_files_add_running(&side->resident, trial->hooks.keeper.pid, &trial->launch);
	if (trial->workload->spec->layouts != 1)
		link_list_outputs(links, &outputs);
	EACH(output, outputs) {
		bool is_named = false;
		EACH(file, side->files)
			is_named |= str_equal(file->path, *output);
		if (!is_named)
			strlist_add(&unnamed, *output);
	}
	struct layout_attempt request = { .watched = &unnamed, .opened = &opened };
	if (unnamed.count && !layout_attempt_run(trial, &request, &error))
		leave(side, error.message);
	EACH(path, opened)
		code_files_add(&side->files, *path);
}

/* Gives whether `side` runs code that `other` does not. If that cannot be relinked, the candidate
 * of the two leaves. */
static bool check_own_code(const struct layout_side *side, const struct layout_side *other,
			   struct layout_side *candidate)
{
	AUTO_FREE char *links = layout_links_of_trial(side->trial);
	bool differs = false;
	EACH(file, side->files) {
		if (code_files_have(&other->files, file->fingerprint))
			continue;
		differs = true;
		AUTO_FREE char *unseen = xasprintf("profrun did not see %s being linked. To have "
						   "other layouts tried, build it "
						   "in a catalog's `setup` with gcc or clang",
						   path_base(file->path));
		if (side->trial->workload->spec->layouts == 1)
			leave(candidate, "`layouts` is 1. Leave it out to try other layouts");
		else if (!link_is_saved(links, file->fingerprint))
			leave(candidate, unseen);
	}
	return differs;
}

/* A file that nothing names is found only if its link was seen. So where one side has fewer of
 * those, it may run one that would keep its own luck in every layout. */
static void check_unnamed(const struct layout_side *side, const struct layout_side *other,
			  struct layout_side *candidate)
{
	if (side->files.count - side->named_count <= other->files.count - other->named_count)
		return;
	for (size_t i = side->named_count; i < side->files.count; i++) {
		const char *name = path_base(side->files.items[i].path);
		bool has_namesake = false;
		EACH(file, other->files)
			has_namesake |= str_equal(path_base(file->path), name);
		AUTO_FREE char *why = xasprintf("profrun saw %s being linked and used on one side "
						"only. If '%s' uses it too, have `setup` link it "
						"afresh, as `make -B` does",
						name, other->trial->workload->variant->name);
		if (!has_namesake)
			leave(candidate, why);
	}
}

/* A server that a hook has started keeps its one layout, and so its luck. */
static void check_resident(const struct layout_side *side, const struct layout_side *other,
			   struct layout_side *candidate)
{
	EACH(file, side->resident) {
		AUTO_FREE char *why =
			xasprintf("a hook keeps %s running, where it cannot be linked "
				  "again. Run the server as the `command`, with a `load`",
				  path_base(file->path));
		if (!code_files_have(&other->resident, file->fingerprint))
			leave(candidate, why);
	}
}

/* Code that is the same on both sides has the same luck on both, and needs no second stage. */
static void choose_sides(struct stage *stage)
{
	struct layout_side *baseline = stage->items;
	baseline->takes_part = true;
	find_files(baseline);
	for (struct layout_side *side = baseline + 1; side < baseline + stage->count; side++) {
		if (side->need == LAYOUTS_NEEDLESS)
			continue;
		side->takes_part = side->need != LAYOUTS_TO_MENTION;
		find_files(side);
		check_unnamed(baseline, side, side);
		check_unnamed(side, baseline, side);
		bool loses = check_own_code(baseline, side, side);
		if (check_own_code(side, baseline, side) || loses)
			record_ensure_layouts(side->trial->record);
		else
			side->takes_part = false;
		check_resident(baseline, side, side);
		check_resident(side, baseline, side);
	}
}

static bool all_run(const struct stage *stage, const struct code_file *file)
{
	EACH(side, *stage)
		if (side->takes_part && !code_files_have(&side->files, file->fingerprint))
			return false;
	return true;
}

static void choose_files(const struct stage *stage, struct layout_side *side)
{
	AUTO_FREE char *links = layout_links_of_trial(side->trial);
	EACH(file, side->files)
		if (!all_run(stage, file) && link_is_saved(links, file->fingerprint))
			layout_copy_add(&side->copy, file, links);
}

/* A workload that still reached an original would show that layout's luck in every round. */
static void begin_copy(struct layout_side *side)
{
	AUTO_STRLIST struct strlist originals = { 0 }, opened = { 0 };
	AUTO_ERROR struct error error = { 0 };
	EACH(file, side->copy)
		strlist_add(&originals, file->original->path);
	struct layout_attempt request = { &side->copy, .watched = &originals, .opened = &opened };
	if (layout_copy_begin(&side->copy, &error) &&
	    layout_attempt_run(side->trial, &request, &error) && opened.count)
		error_format(
			&error,
			"the workload finds %s by a path that profrun cannot change. Write its "
			"path from `cwd` in the command or in `env`, and use that",
			path_base(opened.items[0]));
	if (error.message)
		leave(side, error.message);
}

static void run_round(struct stage *stage, const struct layout_attempt *requests)
{
	AUTO_FREE size_t *order = xcalloc(stage->count, sizeof *order);
	random_order(&stage->order, order, stage->count);
	for (size_t i = 0; i < stage->count; i++) {
		struct layout_side *side = &stage->items[order[i]];
		AUTO_ERROR struct error error = { 0 };
		if (side->takes_part &&
		    !layout_attempt_run(side->trial, &requests[order[i]], &error))
			leave(side, error.message);
	}
}

/* The median, since the host slows some executions by far more than any layout does. */
static void store_layout(struct record *record, int64_t done, struct number_list_map *metrics)
{
	EACH(metric, *metrics) {
		struct number_list *stored = number_list_map_ensure(
			&record_ensure_layouts(record)->metrics, metric->name);
		while (stored->count <= (size_t)done)
			*ARRAY_ADD(stored->items, stored->count) = NAN;
		stored->items[done] = stats_median(metric->values.items, metric->values.count);
		free(metric->name);
		free(metric->values.items);
	}
	free(metrics->items);
}

/* Each side draws its own layout, in a random order, so that with no real change the two are
 * exchangeable. Rounds go on until they have taken half as long as the links, which loses little
 * whether the noise comes from the layouts or from the host. */
static void run_layout(struct stage *stage)
{
	AUTO_FREE struct layout_attempt *requests = xcalloc(stage->count, sizeof *requests);
	AUTO_FREE struct number_list_map *metrics = xcalloc(stage->count, sizeof *metrics);
	AUTO_FREE size_t *order = xcalloc(stage->count, sizeof *order);
	random_order(&stage->random, order, stage->count);
	int64_t began = clock_monotonic_ns();
	for (size_t place = 0; place < stage->count; place++) {
		size_t i = order[place];
		struct layout_side *side = &stage->items[i];
		AUTO_ERROR struct error error = { 0 };
		if (!side->takes_part || !can_go_on(stage))
			continue;
		trial_announce(side->trial, "layouts", stage->group->spec->lane_count ? 0.5 : 1);
		if (!layout_copy_shuffle(&side->copy, &stage->random, &error))
			leave(side, error.message);
		requests[i] = (struct layout_attempt){
			&side->copy, random_below(&stage->random, STACK_SHIFT_LIMIT), &metrics[i]
		};
	}
	int64_t linked = clock_monotonic_ns();
	for (int64_t round = 0;
	     can_go_on(stage) &&
	     (round < stage->least_repeats ||
	      (round < REPEAT_LIMIT && clock_monotonic_ns() - linked < (linked - began) / 2));
	     round++)
		run_round(stage, requests);
	for (size_t i = 0; i < stage->count; i++)
		store_layout(stage->items[i].trial->record, stage->done, &metrics[i]);
	stage->done++;
}

static void note_look(struct stage *stage, double share)
{
	EACH(side, *stage) {
		if (!side->takes_part)
			continue;
		struct record_layouts *layouts = record_ensure_layouts(side->trial->record);
		layouts->count = stage->done;
		layouts->error_share = share;
	}
}

/* With no fixed number, it looks at the data when the timed rounds would. */
static bool is_done(struct stage *stage)
{
	int64_t planned = stage->group->spec->layouts;
	if (planned) {
		note_look(stage, 1);
		return stage->done == planned;
	}
	if (stage->done == LAYOUT_LIMIT ||
	    (stage->done >= FEWEST_LAYOUTS &&
	     seconds_since(stage->began_ns) >= stage->allowed_seconds)) {
		note_look(stage, checkpoint_last_share(stage->done));
		return true;
	}
	if (checkpoint_share(stage->done) == 0)
		return false;
	note_look(stage, checkpoint_share(stage->done));
	AUTO_PAIRINGS struct pairings pairings = group_pairings(stage->group);
	return layouts_have_verdicts(pairings, group_error_rate(stage->group));
}

/* Gives the greatest. */
static enum layout_need find_needs(struct stage *stage)
{
	struct group *group = stage->group;
	AUTO_PAIRINGS struct pairings pairings = group_pairings(group);
	enum layout_need most = LAYOUTS_NEEDLESS;
	for (size_t i = 0; i < stage->count; i++) {
		struct layout_side *side = &stage->items[i];
		side->trial = &group->trials[i];
		if (i)
			side->need = layouts_need(pairings, i - 1, group_error_rate(group));
		most = side->need > most ? side->need : most;
	}
	return most;
}

static void give_up_for_time(struct stage *stage, double seconds_each)
{
	AUTO_FREE char *why =
		xasprintf("%d layouts would take about %.0f s, which is more than "
			  "`max_time` allows. Set `layouts: %d` to spend that time",
			  FEWEST_LAYOUTS, ceil(FEWEST_LAYOUTS * seconds_each), FEWEST_LAYOUTS);
	leave(stage->items, why);
}

static bool would_fit(struct stage *stage, double seconds_each)
{
	return stage->group->spec->layouts || !can_go_on(stage) ||
	       FEWEST_LAYOUTS * seconds_each <= stage->allowed_seconds;
}

/* Beginning the copies takes as long as one layout, and so shows whether enough would fit. Links
 * that were far too slow in the build are not even tried. */
static void begin_copies(struct stage *stage)
{
	double in_build = 0;
	EACH(side, *stage)
		EACH(file, side->copy)
			in_build += (double)file->link.took_ns / NS_PER_S;
	if (!would_fit(stage, in_build / BUILD_SLOWNESS))
		give_up_for_time(stage, in_build);
	int64_t began = clock_monotonic_ns();
	EACH(side, *stage)
		if (side->takes_part && can_go_on(stage))
			begin_copy(side);
	double took = seconds_since(began);
	if (!would_fit(stage, took))
		give_up_for_time(stage, took);
}

void layout_rounds_run(struct group *group, struct timed_effort timed)
{
	int64_t planned = group->spec->layouts;
	CLEANUP(stage_free)
	struct stage stage = {
		.group = group,
		.items = xcalloc(group->count, sizeof *stage.items),
		.count = group->count,
		.random = group_random(group, RANDOM_STAGE),
		.order = group_random(group, RANDOM_STAGE - 1),
		.least_repeats = planned ? (timed.rounds + planned - 1) / planned : 1,
		.began_ns = clock_monotonic_ns(),
	};
	enum layout_need need = find_needs(&stage);
	if (need == LAYOUTS_NEEDLESS)
		return;
	double base_ns =
		fmax((double)timed.took_ns, need == LAYOUTS_TO_RUN ? (double)timed.allowed_ns : 0);
	stage.allowed_seconds = TIME_FACTOR * base_ns / NS_PER_S;
	choose_sides(&stage);
	EACH(side, stage)
		if (side->takes_part)
			choose_files(&stage, side);
	begin_copies(&stage);
	while (can_go_on(&stage)) {
		run_layout(&stage);
		if (is_done(&stage))
			return;
	}
	if (stage.done)
		note_look(&stage, planned ? 1 : checkpoint_last_share(stage.done));
}
