/* The patterns by which `figures` takes numbers from a workload's output. */
#ifndef CORE_CATALOG_FIGURES_H
#define CORE_CATALOG_FIGURES_H

#include "core/catalog/loader.h"

void figures_read(struct entry *entry, const struct node *value);

#endif
