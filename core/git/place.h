/* Where a second tree goes. Its path must be as long as the first one's: a program that holds a
 * path, as any does that calls realpath or has __FILE__ in it, would otherwise allocate and copy
 * more on one side. */
#ifndef CORE_GIT_PLACE_H
#define CORE_GIT_PLACE_H

#include "lib/base/error.h"

/* Makes a private folder, `temporary`, and gives `top`, a path of the same length as `original`
 * that is that folder or lies inside it. The folder is in TMPDIR if that leaves room, and otherwise
 * beside `original` or in /tmp. */
bool place_reserve(const char *original, char **temporary, char **top, struct error *error);

#endif
