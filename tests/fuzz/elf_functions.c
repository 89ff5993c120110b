/* Seeds: elf/two_functions.elf
 * That is `int one(void) { return 1; } int two(void) { return 2; }`, as a shared object. */
#include "lib/symbol/functions.h"
#include "tests/fuzz/fuzz.h"

void fuzz_one(const uint8_t *data, size_t size, const char *path)
{
	struct elf_file file = { 0 }, no_debug_file = { 0 };
	if (!elf_file_open(&file, path))
		return;
	struct functions functions = { 0 };
	functions_read(&functions, &file, &no_debug_file);
	for (uint64_t offset = 0, address, start; offset < size; offset += size / 256 + 1) {
		if (elf_file_address(&file, offset, &address) &&
		    functions_unwind_start(&file, address, &start))
			functions_name(&functions, start);
	}
	functions_free(&functions);
	elf_file_close(&file);
}
