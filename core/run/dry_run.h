#ifndef CORE_RUN_DRY_RUN_H
#define CORE_RUN_DRY_RUN_H

#include "core/catalog/catalog.h"

/* Prints each command once, as a script for /bin/sh. Runs and writes nothing. */
void dry_run_print(FILE *stream, const struct catalog *catalog, const char *run_directory,
		   uint64_t seed);

#endif
