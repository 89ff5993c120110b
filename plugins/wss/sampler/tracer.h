/* Stops the workload just before pages disappear, so that the meter can read them first.
 * It serves programs that no library can be preloaded into, and only on request: a traced program
 * cannot be debugged, and is woken by the signals that it ignores.
 *
 * A seccomp filter picks the few calls that matter, so the others run at full speed. It hands them
 * to ptrace and not to a listener, whose wait a signal could end with EINTR, even in brk. */
#ifndef PLUGINS_WSS_SAMPLER_TRACER_H
#define PLUGINS_WSS_SAMPLER_TRACER_H

#include "plugins/wss/sampler/meter.h"

/* Also follows every thread and process that it will start. */
bool tracer_attach(int pid);
/* Called by the traced child, before its exec. Untraced, the filtered calls would fail. */
bool tracer_install_filter(void);
bool tracer_stop_is_exec(int wait_status);
/* Acts on a stop that waitpid reported, and lets the thread go on. */
void tracer_handle_stop(struct meter *meter, int task, int wait_status);

#endif
