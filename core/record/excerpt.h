/* Reads only a part of a record. Building the JSON tree is most of the cost of reading one, and a
 * comparison of two runs needs less than half of it. */
#ifndef CORE_RECORD_EXCERPT_H
#define CORE_RECORD_EXCERPT_H

#include "core/record/record.h"

/* What names a record, with its gate; or all that a comparison of two runs uses. */
enum record_part { RECORD_NAMES, RECORD_FIGURES };

/* The other members are only checked for balanced brackets and quotes. NULL for anything unusual,
 * which record_from_line can then read or explain. */
struct record *record_excerpt(const char *line, enum record_part part);

#endif
