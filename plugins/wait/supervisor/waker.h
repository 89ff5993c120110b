/* Who ended a wait. The kernel's tracepoint or a wrapped call may say so. Otherwise it is deduced:
 * of the threads that could have ended it, only one ran at the time. It is never guessed. */
#ifndef PLUGINS_WAIT_SUPERVISOR_WAKER_H
#define PLUGINS_WAIT_SUPERVISOR_WAKER_H

#include "plugins/wait/supervisor/model.h"

/* For the wait that the task is just leaving: sets `woken`, `ending`, `waker` and `waker_call`. */
void waker_find(struct model *model, struct task *task, struct interval *wait);
/* For a wait that was still going when the recording ended. */
enum ending waker_of_unfinished(const struct task *task);
/* For the same wait, once its `ending` is set. */
enum expiry waker_expiry(const struct model *model, struct task *task, const struct interval *wait);

#endif
