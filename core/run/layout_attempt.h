/* One execution of the layout stage, between its hooks. It adds no figure to the record, and its
 * failure is not the workload's. */
#ifndef CORE_RUN_LAYOUT_ATTEMPT_H
#define CORE_RUN_LAYOUT_ATTEMPT_H

#include "core/layout/copy.h"
#include "core/run/trial.h"

/* All may stay zero. */
struct layout_attempt {
	const struct layout_copy *copy; /* NULL for the build as it is */
	size_t stack_shift; /* bytes added to the environment */
	struct number_list_map *metrics; /* gets a value for each, named as in a gate */
	const struct strlist *watched;
	struct strlist *opened; /* gets those of the watched files that anything opened */
};

/* False also if it did other work than the timed executions. */
bool layout_attempt_run(struct trial *trial, const struct layout_attempt *request,
			struct error *error);

#endif
