/* Checks that the counts which a lane calls exact do repeat.
 *
 * A run with no variants may be compared later, when no execution can be added, and no lane sees
 * every seed. So such a run takes its counts a second time at once. Nobody asked for that
 * execution, so it never changes a figure: if it disagrees, it is dropped, and the counts lose
 * their standing. */
#ifndef CORE_RUN_CONFIRMATION_H
#define CORE_RUN_CONFIRMATION_H

#include "core/run/trial.h"

/* Adds the metrics that the trial's capture of this lane calls exact, if it gates any of them. */
void confirmation_list_exact(const struct trial *trial, const char *lane, struct strlist *names);
/* Whether the command bears repeating, and the lane's first round was quick enough. */
bool confirmation_is_due(const struct trial *trial, int64_t round_ns);
/* False only for a program that shows that it cannot take a seed from the time. */
bool confirmation_depends_on_clock(struct trial *trial);
/* If not, `first` is told why, and the caller drops `second`. */
bool confirmation_holds(struct record_capture *first, const struct record_capture *second,
			const struct strlist *exact);
/* Gives a caveat if the executions that were asked for disagree. */
void confirmation_check_runs(struct record_capture *capture, const struct strlist *exact);

#endif
