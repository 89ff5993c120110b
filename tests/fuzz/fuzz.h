/* A fuzz target is tests/fuzz/NAME.c, which defines fuzz_one, and in its module's Makemodule.am:
 *
 *     fuzz_targets += tests/fuzz/NAME.fuzz
 *     tests_fuzz_NAME_fuzz_SOURCES = tests/fuzz/NAME.c
 *     tests_fuzz_NAME_fuzz_LDADD = $(FUZZ_LIBS) ...
 *
 * It is seeded from the files that its "Seeds:" comment line lists, as patterns under tests/data/.
 * Inputs that once broke it are kept in tests/data/fuzz/NAME/. `make check` replays all of these;
 * configured with --enable-fuzzers, `make fuzz` runs libFuzzer from them. */
#ifndef TESTS_FUZZ_FUZZ_H
#define TESTS_FUZZ_FUZZ_H

#include <stddef.h>
#include <stdint.h>

/* `path` is a file that holds the same bytes. */
void fuzz_one(const uint8_t *data, size_t size, const char *path);

/* A temporary folder, the same for the whole process. */
const char *fuzz_directory(void);

#endif
