/* Chrome's Trace Event JSON.
 * Seeds: zones/[a-z]*.json
 */
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/zones.h"

void fuzz_one(const uint8_t *data, size_t size, const char *path)
{
	fuzz_zones_trace(path);
}
