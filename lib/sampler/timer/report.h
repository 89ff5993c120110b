/* The workload's end of the channel. Nothing is unwound here: an unwinder needs the loader's lock,
 * which the interrupted code may be taking. All but report_connect is safe in a signal handler. */
#ifndef LIB_SAMPLER_TIMER_REPORT_H
#define LIB_SAMPLER_TIMER_REPORT_H

#include <stdint.h>
#include <ucontext.h>

/* Gives the sampling period in ns, or 0 if no sampler listens. */
int64_t report_connect(void);
/* After an exec or a fork. */
void report_new_process(void);
void report_code_unmapped(void);
void report_sample(const ucontext_t *context, uint64_t cpu_ns);

#endif
