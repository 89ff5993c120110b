/* Joins the shards of one catalog into one run. */
#ifndef CORE_SHARD_MERGE_H
#define CORE_SHARD_MERGE_H

#include "core/record/store.h"

struct merge;

/* Reads the shards and writes nothing. The error names every repeated or mismatched one. For the
 * shards that one run started itself, `own_digest` is its catalog's: that alone must match. */
struct merge *merge_open(const struct strlist *paths, const char *own_digest, struct error *error);
/* Fills an empty store. With shards missing or unfinished, the run's status is "incomplete" and a
 * caveat names them. A store that a run has begun in keeps what its run.json says of it. */
bool merge_write(struct merge *merge, struct store *store, struct error *error);
/* The same, but run.json is left for the caller to store. */
bool merge_records(struct merge *merge, struct store *store, struct error *error);
void merge_free(struct merge *merge); /* accepts NULL */

#endif
