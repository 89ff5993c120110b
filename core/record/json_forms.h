/* A record is the JSON object that docs/results.md describes. These answer what every reader asks.
 */
#ifndef CORE_RECORD_JSON_FORMS_H
#define CORE_RECORD_JSON_FORMS_H

#include "core/record/codec.h"

/* "index[size=1000]", followed by " (new)" if a variant is given. */
char *record_format_label(const char *name, const json_object *params, const char *variant)
	NEVER_NULL;
char *record_label(const json_object *record) NEVER_NULL;

bool record_is_ok(const json_object *record);
json_object *record_capture(const json_object *record, const char *lane); /* borrowed, or NULL */
bool record_capture_is_usable(const json_object *capture); /* its state is summary_written */

/* Adds {kind, message} to the `caveats` of a record or a capture, unless it is already there. */
void record_add_caveat(json_object *holder, const char *kind, const char *format, ...)
	PRINTF_LIKE(3);

#endif
