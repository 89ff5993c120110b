/* report.html: one self-contained page, drawn only from stored records. */
#ifndef CORE_VIEW_REPORT_REPORT_H
#define CORE_VIEW_REPORT_REPORT_H

#include "core/view/selection.h"
#include "core/view/source/source_text.h"

#define REPORT_FILE "report.html"

struct report_options {
	const struct selection *selection; /* NULL for the whole run */
	const struct source_search
		*sources; /* NULL leaves all source out, since pages are mailed */
};

/* Replaces the run's report.html, whole or not at all. */
bool report_write(struct stored_run *run, struct error *error);
/* The same, to any path. */
bool report_write_to(const char *path, struct stored_run *run, const struct report_options *options,
		     struct error *error);
/* A failed write is left on the stream for the caller to find. */
bool report_print(FILE *out, struct stored_run *run, const struct report_options *options,
		  struct error *error);

struct report_side {
	const char *name;
	struct stored_run *run;
	const struct record_list
		*foreign; /* if it has any, they are another tool's, and all there is */
};

/* Writes report.html beside the comparison.json in `directory`. The baseline is the first side. */
bool report_write_two_runs(const char *directory, const struct report_side sides[2],
			   const struct selection *selection, struct error *error);

#endif
