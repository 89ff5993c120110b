/* A JSON Lines trace, as far as both forms of its report.
 * Seeds: memory/[a-z]*.jsonl
 */
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/memory.h"

void fuzz_one(const uint8_t *data, size_t size, const char *path)
{
	fuzz_memory_trace(path);
}
