/* A history from runs that are already stored. */
#ifndef CORE_HISTORY_STORED_H
#define CORE_HISTORY_STORED_H

#include "core/history/history.h"

struct stored_request {
	const struct strlist *paths; /* runs, or folders with runs anywhere beneath them */
	const struct selection *selection;
	const struct strlist *metrics; /* empty for the usual ones */
	const char *repository; /* a folder of the one whose commits give the order */
};

/* A damaged run goes into `skipped`. Only a path that is not there is an error. */
bool history_read(struct history *history, const struct stored_request *request,
		  struct error *error);
/* Finds the changes and the breaks of what was read. */
void history_detect(struct history *history);

#endif
