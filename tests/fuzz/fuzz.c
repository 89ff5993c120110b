/* libFuzzer's entry point, and a main that replays files where there is no libFuzzer. */
#include "tests/fuzz/fuzz.h"

#include "lib/base/file.h"
#include "tests/fuzz/json_mutator.h"

static char *directory;

static void remove_directory(void)
{
	tree_remove(directory, NULL);
}

const char *fuzz_directory(void)
{
	if (!directory) {
		const char *parent = getenv("TMPDIR");
		directory = path_join(parent ? parent : "/tmp", "profrun-fuzz-XXXXXX");
		if (!mkdtemp(directory))
			abort();
		atexit(remove_directory);
	}
	return directory;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *path = path_join(fuzz_directory(), "input");
	unlink(path); /* ext4 flushes a file that is truncated and written again */
	if (!file_write(path, data, size, NULL))
		abort();
	fuzz_one(data, size, path);
	return 0;
}

#ifdef HAVE_LIBFUZZER
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed)
{
	size_t changed = seed % 4 ? json_mutate(data, size, capacity, seed) : 0;
	return changed ? changed : LLVMFuzzerMutate(data, size, capacity);
}
#else
int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		AUTO_TEXT struct text content = { 0 };
		if (!file_read(argv[i], SIZE_MAX, &content, NULL))
			return 1;
		puts(argv[i]);
		fflush(stdout);
		LLVMFuzzerTestOneInput((const uint8_t *)content.data, content.length);
	}
	return 0;
}
#endif
