/* When a lane runs several times on a trial, each run writes the same files. This sets them aside,
 * and at the end puts back those of the median run, so that every view shows that one. */
#ifndef CORE_RUN_MEDIAN_RUN_H
#define CORE_RUN_MEDIAN_RUN_H

#include "core/run/trial.h"

/* Before the lane runs again. `capture` is that of the runs so far, the last of which is `run`.
 * `kept` starts zeroed. */
void median_run_set_aside(struct integer_list *kept, struct trial *trial,
			  const struct record_capture *capture, int64_t run);
/* Gives up `run`, and puts back the files of the one before. */
void median_run_take_back(struct integer_list *kept, struct trial *trial, const char *lane,
			  int64_t run);
/* Also makes the capture's metrics the medians of its runs, and frees `kept`. */
void median_run_restore(struct integer_list *kept, struct trial *trial,
			struct record_capture *capture);

#endif
