/* A binary trace. Mutations do not survive zstd's checksum, so one seed is unpacked.
 * Seeds: memory/[a-z]*.trace, memory/[a-z]*.trace.zst
 */
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/memory.h"

void fuzz_one(const uint8_t *data, size_t size, const char *path)
{
	fuzz_memory_trace(path);
}
