/* Joins the shards of one catalog into one run. */
#ifndef CORE_SPREAD_MERGE_H
#define CORE_SPREAD_MERGE_H

#include "core/record/store.h"

struct merge;

/* Reads the shards and writes nothing. The error names every repeated or mismatched one. */
struct merge *merge_open(const struct strlist *paths, struct error *error);
/* Fills an empty store. With shards missing or unfinished, the run's status is "incomplete" and a
 * caveat names them. Keys already in store->info stay. */
bool merge_write(struct merge *merge, struct store *store, struct error *error);
void merge_free(struct merge *merge); /* accepts NULL */

#endif
