/* The counters lane's capture.
 * Seeds: perf/hardware_reads.jsonl
 */
#include "plugins/counters/reads.h"
#include "tests/fuzz/fuzz.h"

void fuzz_one(const uint8_t *data, size_t size, const char *path)
{
	AUTO_ERROR struct error error = { 0 };
	CLEANUP(reads_free) struct reads reads = { 0 };
	reads_load(&reads, path, &error);
}
