/* How a run's folder is printed, at the end of a run and by `profrun show`. */
#ifndef CORE_CLI_SHOW_H
#define CORE_CLI_SHOW_H

#include "core/cli/cli.h"
#include "core/view/screen.h"
#include "core/view/selection.h"

/* The summary, or with --json one object: run.json's keys but `catalog`, then `records`, and
 * `comparison` where there is one. */
bool show_run(const struct cli_args *args, const char *run_directory, struct error *error);

/* The stream for caveats, which has none under -q. */
struct screen show_caveat_screen(void);
/* Opens the one RUN operand, and reads and checks -w, --variant and --lane. */
bool show_open_run(const struct cli_args *args, struct stored_run *run, struct selection *selection,
		   struct error *error);

#endif
