/* Seeds: runs/v1/workloads/0000-fill-old/wss.windows.jsonl */
#include "plugins/wss/samples.h"
#include "tests/fuzz/fuzz.h"

void fuzz_one(const uint8_t *data, size_t size, const char *path)
{
	AUTO_ERROR struct error error = { 0 };
	AUTO_SAMPLES struct samples samples = { 0 };
	samples_read(&samples, path, &error);
}
