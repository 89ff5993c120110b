/* A stored timeline, through every format that takes one.
 * Seeds: timelines/[a-z]*.jsonl
 */
#include "core/view/export/export.h"
#include "tests/fuzz/fuzz.h"

void fuzz_one(const uint8_t *data, size_t size, const char *path)
{
	AUTO_TIMELINE struct timeline *timeline = timeline_read(path, NULL);
	AUTO_FCLOSE FILE *sink = fopen("/dev/null", "we");
	if (!timeline || !sink)
		return;
	AUTO_FREE bool *shown = xcalloc(timeline->tracks.count, sizeof *shown);
	for (size_t i = 0; i < timeline->tracks.count; i++)
		shown[i] = i % 8 != size % 8;
	struct chosen_profile chosen = { .timeline = timeline,
					 .shown_tracks = shown,
					 .title = "t" };
	export_chrome(sink, &chosen, NULL);
	export_firefox(sink, &chosen, NULL);
}
