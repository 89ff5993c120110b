/* Seeds: captures/dhat_*.json */
#include "plugins/dhat/reader.h"
#include "tests/fuzz/fuzz.h"

void fuzz_one(const uint8_t *data, size_t size, const char *path)
{
	CLEANUP(dhat_file_free) struct dhat_file file = { 0 };
	CLEANUP(valgrind_stack_free) struct valgrind_stack stack = { 0 };
	if (!dhat_file_read(&file, path, NULL))
		return;
	for (size_t i = 0; file.indexes && i < file.site_count; i++)
		valgrind_stack_set(&stack, file.frames, file.indexes + file.sites[i].first_index,
				   file.sites[i].depth, 12);
}
