/* How a run's folder is printed, at the end of a run and by the commands that read one. */
#ifndef CORE_CLI_SHOW_H
#define CORE_CLI_SHOW_H

#include "core/cli/cli.h"
#include "core/view/profile/label_filter.h"
#include "core/view/selection.h"

struct view_target;

/* What ends a run: the summary, or with --json one object of run.json's keys but `catalog`, then
 * `records`, and `comparison` where there is one. `report_path` may be NULL. */
bool show_run(const struct cli_args *args, const char *run_directory, const char *report_path,
	      struct error *error);

/* Results go to stdout, and caveats to stderr but for -q. `selection` may be NULL. */
struct view_target show_target(const struct selection *selection);
/* Opens a run's folder, and reads and checks -w, --variant and --lane. */
bool show_open_folder(const struct cli_args *args, const char *path, struct stored_run *run,
		      struct selection *selection, struct error *error);
/* The same for the one RUN operand. */
bool show_open_run(const struct cli_args *args, struct stored_run *run, struct selection *selection,
		   struct error *error);

/* --process and --thread. */
extern const struct cli_flag show_label_flags[];
struct label_filter show_label_filter(const struct cli_args *args);
/* A count of rows, or "all". Leaves `count` as it is if the flag was not given. */
bool show_read_row_count(const struct cli_args *args, const char *flag, size_t *count,
			 struct error *error);

#endif
