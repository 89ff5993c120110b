/* The cells of RFC 4180, which a spreadsheet takes for what they are. */
#ifndef CORE_VIEW_EXPORT_CSV_TEXT_H
#define CORE_VIEW_EXPORT_CSV_TEXT_H

#include <stdio.h>

void csv_write_text(FILE *out, const char *text, const char *after); /* `text` may be NULL */
void csv_write_number(FILE *out, double value); /* and a comma; NaN is an empty cell */

#endif
