/* Parses only some members of a JSON object. Building the tree is most of the cost of reading a
 * record, and a comparison needs less than half of it. */
#ifndef CORE_COMPARE_EXCERPT_H
#define CORE_COMPARE_EXCERPT_H

#include "lib/base/json.h"

/* `keys` is like " a b c ". The other members are only checked for balanced brackets and quotes.
 * NULL for anything unusual, which json_parse can then read or explain. */
json_object *excerpt_parse(const char *text, const char *keys);

#endif
