/* report.html: one self-contained page, drawn only from stored records. */
#ifndef CORE_VIEW_REPORT_REPORT_H
#define CORE_VIEW_REPORT_REPORT_H

#include "core/view/selection.h"

#define REPORT_FILE "report.html"

/* Replaces the run's report.html, whole or not at all. */
bool report_write(struct stored_run *run, struct error *error);
/* The same, to any path and for a part of the run. `selection` may be NULL. */
bool report_write_to(const char *path, struct stored_run *run, const struct selection *selection,
		     struct error *error);
/* A failed write is left on the stream for the caller to find. */
bool report_print(FILE *out, struct stored_run *run, const struct selection *selection,
		  struct error *error);

#endif
