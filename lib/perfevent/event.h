/* Opens perf events. Safe in injected code and in signal handlers: system calls only, and errno is
 * left as it was. A failure is returned as minus its errno. */
#ifndef LIB_PERFEVENT_EVENT_H
#define LIB_PERFEVENT_EVENT_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

/* An event in user mode only, which is all that an ordinary user may watch. */
struct perf_event_attr perfevent_attr(uint32_t type, uint64_t config);

/* A close-on-exec descriptor. pid 0 is the calling thread, and cpu -1 any CPU. */
int perfevent_open(const struct perf_event_attr *attr, int pid, int cpu);

/* 0 if this process may open such an event on itself. With NULL, a user-mode CPU clock. */
int perfevent_probe(const struct perf_event_attr *attr);

/* Whether a failure means "not allowed here", rather than "no such event" or "out of something". */
bool perfevent_is_denial(int failure);

#endif
