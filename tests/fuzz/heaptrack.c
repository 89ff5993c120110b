/* Seeds: captures/heaptrack.data* */
#include "plugins/heaptrack/reader.h"
#include "tests/fuzz/fuzz.h"

void fuzz_one(const uint8_t *data, size_t size, const char *path)
{
	CLEANUP(heaptrack_file_free) struct heaptrack_file file = { 0 };
	heaptrack_file_read(&file, path, 1 << 20, NULL);
}
