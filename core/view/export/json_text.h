/* For formats that stream their JSON, as a tree of it would be too large. */
#ifndef CORE_VIEW_EXPORT_JSON_TEXT_H
#define CORE_VIEW_EXPORT_JSON_TEXT_H

#include <stdint.h>
#include <stdio.h>

/* Writes `before`, and then the text as a JSON string. */
void put_quoted(FILE *out, const char *before, const char *text);
/* Writes a time exactly, in units of `unit_ns`, which is 1,000 or 1,000,000. */
void put_time(FILE *out, const char *before, int64_t ns, int64_t unit_ns);

#endif
