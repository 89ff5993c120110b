/* Seeds: captures/callgrind*.out captures/cachegrind.out */
#include "plugins/callgrind/reader.h"
#include "tests/fuzz/fuzz.h"

void fuzz_one(const uint8_t *data, size_t size, const char *path)
{
	CLEANUP(callgrind_file_free) struct callgrind_file file = { 0 };
	callgrind_file_read(&file, path, NULL);
}
