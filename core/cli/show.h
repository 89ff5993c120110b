/* How a run's folder is printed, at the end of a run and by `profrun show`. */
#ifndef CORE_CLI_SHOW_H
#define CORE_CLI_SHOW_H

#include "core/cli/cli.h"

/* The summary, or with --json one object: run.json's keys but `catalog`, then `records`, and
 * `comparison` where there is one. */
bool show_run(const struct cli_args *args, const char *run_directory, struct error *error);

#endif
