/* Tells what kind of object a thread's futex belongs to, and who holds it. */
#ifndef PLUGINS_WAIT_SUPERVISOR_FUTEX_H
#define PLUGINS_WAIT_SUPERVISOR_FUTEX_H

#include "plugins/wait/supervisor/probe.h"

/* The prober's stack must be this thread's. A lock's `futex` becomes the lock's own address. */
void futex_describe(struct prober *prober, struct task *task, const struct system_call *call,
		    struct probe *probe);
/* The id that a lock of glibc's keeps of its holder. Readers leave none. */
int futex_holder(const struct task *task, const struct probe *probe);
void futex_forget_functions(struct prober *prober);

#endif
