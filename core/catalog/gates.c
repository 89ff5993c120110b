/* Gates that several workloads share: that of `defaults`, and --gate. */
#include <string.h>

#include "core/catalog/loader.h"

/* The lane's name, if the metric could be a lane's. */
static char *prefix_of(const char *metric)
{
	const char *dot = strchr(metric, '.');
	return dot ? xstrndup(metric, (size_t)(dot - metric)) : NULL;
}

static void replace_gates(struct loader *loader, const struct strlist *lanes_in_use)
{
	const char *text = loader->overrides->gate;
	struct node typed = { .text = text, .at = COMMAND_LINE, .plain = true };
	AUTO_STRLIST struct strlist names = { 0 };
	strlist_add_split(&names, text, ',');
	for (size_t i = 0; i < names.count; i++) {
		AUTO_FREE char *prefix = prefix_of(names.items[i]);
		const char *failure;
		const struct lane *lane = prefix ? lanes_look_up(loader, prefix, &failure) : NULL;
		if (lane && !strlist_contains(lanes_in_use, lane->name))
			problem_error(&loader->problems, COMMAND_LINE,
				      "--gate: no workload uses the lane '%s'; add -l %s",
				      lane->name, lane->name);
	}
	for (size_t i = 0; i < loader->catalog->spec_count; i++)
		rules_read_gate(&(struct entry){ .loader = loader,
						 .spec = &loader->catalog->specs[i],
						 .key = "--gate",
						 .inherited = true },
				&typed);
}

/* A lane's metric is gated for those workloads that have the lane. One that would be left with no
 * gate at all keeps it, and so cannot pass unnoticed. */
static void drop_others_lanes(struct workload_spec *spec, const struct strlist *lanes_in_use)
{
	AUTO_STRLIST struct strlist kept = { 0 };
	for (size_t i = 0; i < spec->gate.count; i++) {
		AUTO_FREE char *prefix = prefix_of(spec->gate.items[i]);
		if (!prefix || !strlist_contains(lanes_in_use, prefix) ||
		    lane_uses_find(spec->lanes, spec->lane_count, prefix))
			strlist_add(&kept, spec->gate.items[i]);
	}
	if (!kept.count)
		return;
	struct strlist whole = spec->gate;
	spec->gate = kept;
	kept = whole;
}

void gates_settle(struct loader *loader)
{
	struct catalog *catalog = loader->catalog;
	AUTO_STRLIST struct strlist lanes_in_use = { 0 };
	for (size_t i = 0; i < catalog->spec_count; i++)
		for (size_t lane = 0; lane < catalog->specs[i].lane_count; lane++) {
			const char *name = catalog->specs[i].lanes[lane].lane->name;
			if (!strlist_contains(&lanes_in_use, name))
				strlist_add(&lanes_in_use, name);
		}
	if (loader->overrides->gate)
		replace_gates(loader, &lanes_in_use);
	for (size_t i = 0; i < catalog->spec_count; i++)
		drop_others_lanes(&catalog->specs[i], &lanes_in_use);
}
