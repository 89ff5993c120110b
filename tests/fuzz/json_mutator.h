/* Changes one value of a JSON document. Changed bytes are nearly always a syntax error, which
 * leaves the code behind the parser untried. */
#ifndef TESTS_FUZZ_JSON_MUTATOR_H
#define TESTS_FUZZ_JSON_MUTATOR_H

#include <stddef.h>
#include <stdint.h>

/* For JSON or JSON Lines. Gives the new size, or 0 if it changed nothing. */
size_t json_mutate(uint8_t *data, size_t size, size_t capacity, unsigned seed);

#endif
