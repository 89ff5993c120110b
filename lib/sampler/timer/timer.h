/* The preloaded library that samples each thread on its own CPU clock. */
#ifndef LIB_SAMPLER_TIMER_TIMER_H
#define LIB_SAMPLER_TIMER_TIMER_H

#include "lib/inject/sampling_signal.h"
#include "lib/inject/wrap.h"

/* Starts sampling the process, once. False if no sampler listens. */
bool timer_start_process(void);
void timer_start_thread(void);

#endif
