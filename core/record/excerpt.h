/* Reads only a part of a record. Building the JSON tree is most of the cost of reading one, and a
 * comparison of two runs needs less than half of it. */
#ifndef CORE_RECORD_EXCERPT_H
#define CORE_RECORD_EXCERPT_H

#include "core/record/record.h"

enum record_part {
	RECORD_WHOLE,
	RECORD_NAMES, /* what names a record, with its status and gate */
	RECORD_CAVEATS, /* those, its caveats and its captures */
	RECORD_FIGURES, /* all that a comparison of two runs uses */
	RECORD_MEDIANS, /* all that a history uses */
};

/* The other members are only checked for balanced brackets and quotes. NULL for anything unusual,
 * which record_from_line can then read or explain, and for RECORD_WHOLE. */
struct record *record_excerpt(const char *line, enum record_part part);

#endif
