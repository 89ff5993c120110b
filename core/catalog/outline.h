/* What can be read from a catalog without loading it, and so without its lanes. */
#ifndef CORE_CATALOG_OUTLINE_H
#define CORE_CATALOG_OUTLINE_H

#include "lib/base/list.h"

/* False if the file is missing, or is not YAML with a list of workloads. */
bool outline_workload_names(const char *path, struct strlist *names);

#endif
