/* A stored profile, through every format that takes one.
 * Seeds: profiles/[a-z]*.jsonl
 */
#include "core/view/export/export.h"
#include "core/view/sites.h"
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
	struct sites sites = sites_rank(leaves);
	sites_free(&sites);
	struct chosen_profile chosen = {
		.profile = profile, .title = "title", .command = "command", .program = "program"
	};
	for (size_t i = 0; i < COUNT_OF(formats); i++)
		formats[i](sink, &chosen, NULL);
}
