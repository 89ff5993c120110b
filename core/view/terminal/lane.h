/* One lane's results in the terminal: its headline, as part of a run's summary. */
#ifndef CORE_VIEW_TERMINAL_LANE_H
#define CORE_VIEW_TERMINAL_LANE_H

#include "core/view/caveat_groups.h"
#include "core/view/terminal/lane_table.h"

struct lane_view {
	const struct screen *screen;
	size_t indent;
	const char *run_directory;
	const char *more; /* how to see the rows that are left out */
	size_t top; /* if not 0, every table and profile is shown, with this many rows */
	struct caveat_groups *caveats; /* for those that the view itself finds */
	const char *workload; /* its label, or NULL */
};

/* False if the lane's files could not be read; what the record itself holds is still printed. */
bool lane_print(const struct lane_view *view, const struct record_capture *capture,
		struct error *error);

void lane_print_heading(const struct screen *screen, size_t indent,
			const struct record_capture *capture);
/* The findings in words, and the headline's metrics or all of them. */
void lane_print_figures(const struct block *block, const struct record_capture *capture, bool all);
/* Adds a caveat if most of the profile is an interpreter's own code. */
void lane_note_interpreter(struct caveat_groups *caveats, const char *workload,
			   const struct profile *profile);
/* Ends a heading with the kinds of its caveats, so that they stay by the figures. */
void heading_end(const struct screen *screen, const struct caveat_list *caveats);

#endif
