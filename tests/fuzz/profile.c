/* A stored profile, through every format that takes one.
 * Seeds: profiles/[a-z]*.jsonl
 */
#include "core/view/export/export.h"
#include "core/view/profile/function_search.h"
#include "core/view/profile/line_costs.h"
#include "core/view/terminal/function.h"
#include "tests/fuzz/fuzz.h"

void fuzz_one(const uint8_t *data, size_t size, const char *path)
{
	static export_profile_function *const formats[] = { export_folded, export_svg, export_pprof,
							    export_speedscope, export_callgrind };
	AUTO_PROFILE struct profile *profile = profile_read(path, NULL);
	AUTO_FCLOSE FILE *sink = fopen("/dev/null", "we");
	if (!profile || !sink)
		return;
	AUTO_PROFILE struct profile *leaves = profile_read_leaves(path, NULL);
	if (!leaves || profile_total(leaves, 0) != profile_total(profile, 0))
		abort();
	const struct screen screen = { sink, .width = 60 };
	const struct block block = { &screen, .summary = &(struct lane_summary){ 0 }, .top = 3,
				     .more = "" };
	profile_table_print(&block, "name", leaves, 0, RANK_LEAVES);
	profile_table_print(&block, "name", profile, 0, RANK_BY_TOTAL);
	AUTO_STRLIST struct strlist similar = { 0 };
	AUTO_FREE bool *is_match = function_search(profile, "*", &similar);
	if (is_match) {
		function_print(&block, "name", profile, 0, is_match);
		struct line_cost files = line_costs_of(profile, 0, is_match);
		line_cost_free(&files);
	}
	struct chosen_profile chosen = {
		.profile = profile, .title = "title", .command = "command", .program = "program"
	};
	for (size_t i = 0; i < COUNT_OF(formats); i++)
		formats[i](sink, &chosen, NULL);
}
