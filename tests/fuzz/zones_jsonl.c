/* The zones of a JSON Lines trace.
 * Seeds: zones/[a-z]*.jsonl
 */
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/zones.h"

void fuzz_one(const uint8_t *data, size_t size, const char *path)
{
	fuzz_zones_trace(path);
}
