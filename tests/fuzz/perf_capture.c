/* The perf lane's capture, and the merging of its threads.
 * Seeds: perf/two_executions.*
 */
#include "plugins/perf/lane/threads.h"
#include "tests/fuzz/fuzz.h"

void fuzz_one(const uint8_t *data, size_t size, const char *path)
{
	AUTO_ERROR struct error error = { 0 };
	CLEANUP(capture_free) struct capture capture = { 0 };
	if (!capture_read(&capture, path, &error))
		return;
	struct threads threads = threads_merge(&capture);
	threads_free(&threads);
}
