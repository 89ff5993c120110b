/* Object files that hold nothing but unused code space. */
#ifndef CORE_LAYOUT_PADDING_H
#define CORE_LAYOUT_PADDING_H

#include "lib/base/error.h"
#include "lib/base/list.h"

/* Linkers gather cold code, start-up code and hot code ahead of the rest, so a part of the padding
 * goes ahead of those. */
enum { PADDING_PARTS = 2, PADDING_ALIGNMENT = 16 };

/* Writes one for the machine of the program `model`. Adds to `argv` the words that link it, and
 * that keep it from being collected as garbage. `path` must differ in its last part for each. */
bool padding_write(const char *path, const char *model, const size_t sizes[PADDING_PARTS],
		   struct strlist *argv, struct error *error);

#endif
