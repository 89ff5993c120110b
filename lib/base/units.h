/* Quantities as people type and read them. */
#ifndef LIB_BASE_UNITS_H
#define LIB_BASE_UNITS_H

#include <stdint.h>

#include "lib/base/error.h"

/* Each error quotes the text and shows a form that would do; the caller adds where it stood. */
bool units_parse_bool(const char *text, bool *value, struct error *error); /* yes, no, on, 1 */
bool units_parse_int(const char *text, int64_t *value, struct error *error); /* 1_000 */
bool units_parse_real(const char *text, double *value, struct error *error); /* 1.5, 1e3, 2% */
bool units_parse_size(const char *text, int64_t *bytes, struct error *error); /* 64MiB, 10 MB */
/* 1.5s, 250 ms, 2min. A bare number is in seconds. */
bool units_parse_duration(const char *text, int64_t *ns, struct error *error);

struct human {
	char text[64];
};

/* "1.50 MiB", "12.3 ms", "1,234" or "12.5%" for the units bytes, ns, count and ratio. Any other
 * unit follows the number as written; NULL is none. NaN gives "-". */
struct human units_format(double value, const char *unit);

#endif
