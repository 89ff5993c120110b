/* Seeds: wss/vadd*.ws */
#include "lib/base/file.h"
#include "plugins/wss/rewrite.h"
#include "tests/fuzz/fuzz.h"

/* What is rewritten must read back with exactly the region's rows. */
static void rewrite(const struct recording *recording, const struct region *region)
{
	AUTO_FREE char *path = path_join(fuzz_directory(), "rewritten.ws");
	AUTO_ERROR struct error error = { 0 };
	AUTO_RECORDING struct recording again = { 0 };
	if (region->row_count && rewrite_recording(recording, region, path, &error) &&
	    recording_read(&again, path, NULL) && again.row_count != region->row_count)
		abort();
}

void fuzz_one(const uint8_t *data, size_t size, const char *path)
{
	AUTO_RECORDING struct recording recording = { 0 };
	if (!recording_read(&recording, path, NULL))
		return;
	AUTO_REGION struct region whole = { 0 };
	if (!region_of_marks(&whole, &recording))
		region_of_whole_run(&whole, &recording);
	rewrite(&recording, &whole);

	struct source_block blocks[] = { { 52, 56 }, { 60, 64 } };
	const struct source source = { "vadd.c", blocks, COUNT_OF(blocks) };
	AUTO_REGION struct region region = { 0 };
	if (region_of_blocks(&region, &recording, &source, size % 2, NULL))
		rewrite(&recording, &region);
}
