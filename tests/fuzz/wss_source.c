/* Seeds: wss/vadd.c */
#include "plugins/wss/source.h"
#include "tests/fuzz/fuzz.h"

void fuzz_one(const uint8_t *data, size_t size, const char *path)
{
	AUTO_SOURCE struct source source = { 0 };
	if (!source_read(&source, path, NULL))
		return;
	for (size_t i = 0, line = 0; i < source.count; line = source.blocks[i++].last)
		if (source.blocks[i].first <= line ||
		    source.blocks[i].last <= source.blocks[i].first)
			abort();
}
