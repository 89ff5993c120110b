/* The terminal view of a whole run. */
#ifndef CORE_VIEW_TERMINAL_SUMMARY_H
#define CORE_VIEW_TERMINAL_SUMMARY_H

#include "core/view/terminal/target.h"

enum summary_kind {
	SUMMARY_WHOLE, /* each workload's timing and lanes, and then the verdicts */
	SUMMARY_AFTER_RUN, /* the same, but a comparison has only its main verdicts */
	SUMMARY_VERDICTS, /* every verdict, and the budgets */
};

struct summary_request {
	enum summary_kind kind;
	const char *report_path; /* or NULL */
	/* Adds the names of the lanes that explain waiting. It is called only if they are needed.
	 */
	void (*find_waiting_lanes)(struct strlist *names, const void *context); /* or NULL */
	const void *context;
};

bool summary_print(const struct view_target *target, struct stored_run *run,
		   const struct summary_request *request, struct error *error);

#endif
