/* Seeds: elf/two_functions.elf
 * That is `int one(void) { return 1; } int two(void) { return 2; }`, as a shared object. */
#include <stdlib.h>

#include "lib/symbol/functions.h"
#include "lib/symbol/line_table.h"
#include "tests/fuzz/fuzz.h"

void fuzz_one(const uint8_t *data, size_t size, const char *path)
{
	struct line_table lines = { 0 };
	line_table_read(&lines, data, size);
	for (size_t i = 0; i < lines.count; i++)
		line_table_find(&lines, lines.rows[i].address);
	free(lines.rows);
	spans_free(&lines.sequences);

	struct elf_file file = { 0 }, no_debug_file = { 0 };
	if (!elf_file_open(&file, path))
		return;
	struct functions functions = { 0 };
	functions_read(&functions, &file, &no_debug_file);
	for (uint64_t offset = 0, address, start; offset < size; offset += size / 256 + 1) {
		if (elf_file_address(&file, offset, &address) &&
		    functions_unwind_start(&file, address, &start))
			functions_find(&functions, start);
	}
	for (size_t i = 0; i < functions.count; i++) {
		functions_base_length(functions.symbols[i].name);
		free(functions_static_file(&functions, &functions.symbols[i]));
	}
	functions_free(&functions);
	elf_file_close(&file);
}
