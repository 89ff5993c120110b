/* Seeds: captures/heaptrack.data* */
#include "lib/base/file.h"
#include "plugins/heaptrack/reader.h"
#include "plugins/heaptrack/unpack.h"
#include "tests/fuzz/fuzz.h"

void fuzz_one(const uint8_t *data, size_t size, const char *path)
{
	AUTO_FREE char *scratch = path_join(fuzz_directory(), "unpacked");
	const char *plain = heaptrack_unpack(path, scratch, 1 << 20, NULL);
	CLEANUP(heaptrack_file_free) struct heaptrack_file file = { 0 };
	if (plain)
		heaptrack_file_read(&file, plain, path, NULL);
}
