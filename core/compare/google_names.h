/* Google Benchmark lets two benchmarks have one name. The second is then called "NAME #2", by the
 * order in which they were registered, which their reports need not follow. */
#ifndef CORE_COMPARE_GOOGLE_NAMES_H
#define CORE_COMPARE_GOOGLE_NAMES_H

#include "lib/base/json.h"

/* Starts as NULL. */
struct google_name;

/* Of an entry of the document's `benchmarks`. The name may be NULL. */
const char *google_entry_name(const json_object *entry);
double google_entry_order(const json_object *entry);

/* Add all of a document's entries before asking for any name. */
void google_names_add(struct google_name **names, const json_object *entry);
char *google_names_distinct(struct google_name *names, const char *name, double order) NEVER_NULL;
void google_names_free(struct google_name **names);

#endif
