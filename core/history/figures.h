/* Which figures of a stored record go into a history, and with what setting. */
#ifndef CORE_HISTORY_FIGURES_H
#define CORE_HISTORY_FIGURES_H

#include "core/history/history.h"

/* Set the first two members. Points get the number that the history's next run will have. */
struct figure_reader {
	struct history *history;
	const struct strlist *metrics; /* empty for the usual ones */

	const char *directory; /* of the run */
	struct planned_setting *items; /* of its workloads */
	size_t count, next;
	/* Reading every lane's summary would take too long, and like captures have like flags. */
	struct intern capture_kinds;
	struct summary_flags *flags;
	size_t flag_count;
};

bool figures_begin_run(struct figure_reader *reader, const struct stored_run *run,
		       struct error *error);
void figures_add_record(struct figure_reader *reader, const struct record *record);
void figure_reader_free(struct figure_reader *reader);

#endif
