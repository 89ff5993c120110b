/* Seeds: captures/massif*.out */
#include "plugins/massif/reader.h"
#include "tests/fuzz/fuzz.h"

void fuzz_one(const uint8_t *data, size_t size, const char *path)
{
	CLEANUP(massif_file_free) struct massif_file file = { 0 };
	massif_file_read(&file, path, SIZE_MAX, NULL);
}
