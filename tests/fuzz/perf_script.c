/* What `perf script` prints for a recording.
 * Seeds: perf/script.txt
 */
#include "plugins/perf/import/import.h"
#include "plugins/perf/lane/threads.h"
#include "tests/fuzz/fuzz.h"

void fuzz_one(const uint8_t *data, size_t size, const char *path)
{
	AUTO_ERROR struct error error = { 0 };
	AUTO_LINES struct lines lines = { 0 };
	AUTO_STRLIST struct strlist others = { 0 };
	CLEANUP(capture_free) struct capture capture = { 0 };
	const struct import_order order = { "cycles", &(struct pairs){ 0 } };
	if (!lines_open(&lines, path, CAPTURE_LINE_LIMIT, &error) ||
	    !import_script(&capture, &lines, &order, &others, &error))
		return;
	struct threads threads = threads_merge(&capture);
	threads_free(&threads);
}
