/* Splits the selected workloads the same way on every host. */
#ifndef CORE_SHARD_SHARD_H
#define CORE_SHARD_SHARD_H

#include "core/catalog/catalog.h"
#include "core/record/run.h"

enum { SHARD_LIMIT = 100000 };

/* Keeps only shard "I/N" of the catalog: every N-th workload, with all its variants. Gives the
 * `shard` object of run.json, by which merge tells whether shards belong together. */
struct run_shard *shard_select(struct catalog *catalog, const char *text, struct error *error);
char *shard_catalog_digest(const struct catalog *catalog) NEVER_NULL;
/* With more shards than this, some are empty. */
int64_t shard_most_useful(const struct catalog *catalog);

#endif
