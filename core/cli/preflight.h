/* What can be known about a catalog on this host without running a workload or a hook. */
#ifndef CORE_CLI_PREFLIGHT_H
#define CORE_CLI_PREFLIGHT_H

#include "core/catalog/catalog.h"

/* Logs each lane that refuses its options, and gives false if there is one. The warnings are of
 * missing tools, programs and files. */
bool preflight_check(const struct catalog *catalog, bool with_warnings);
/* A part of that. A gate that can never fail is an error if `refuses`, and otherwise a warning: a
 * run still gives its figures, and then exits 1. */
bool preflight_check_gates(const struct catalog *catalog, bool refuses);

#endif
