#ifndef CORE_SHARD_COPY_TREE_H
#define CORE_SHARD_COPY_TREE_H

#include "lib/base/error.h"

/* Copies the folders and regular files under `from`, as hard links where it can, since captures
 * are large and never change. Symbolic links are left out: they could lead out of the run. */
bool copy_tree(const char *from, const char *to, struct error *error);

#endif
