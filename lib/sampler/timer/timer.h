/* A timer on each thread's CPU clock. It expires only while its thread runs, so it interrupts no
 * sleep, and its signal is one that programs rarely use. */
#ifndef LIB_SAMPLER_TIMER_TIMER_H
#define LIB_SAMPLER_TIMER_TIMER_H

#include <dlfcn.h>
#include <signal.h>

#include "lib/inject/inject.h"

#define TIMER_SIGNAL (__SIGRTMAX - 7)

/* The function that a wrapper of this name hides. */
#define NEXT(name) \
	__extension__({ \
		static __typeof__(name) *_Atomic next_; \
		if (!next_) \
			next_ = (__typeof__(name) *)dlsym(RTLD_NEXT, #name); \
		(__typeof__(name) *)next_; \
	})

/* Starts sampling the process, once. False if no sampler listens. */
bool timer_start_process(void);
void timer_start_thread(void);

/* Installs the handler for good. What the program then asks of this signal is only noted. */
void signals_take_over(void (*handler)(int, siginfo_t *, void *));
/* Does with a signal that came from elsewhere what the program asked for. */
void signals_pass_on(siginfo_t *info, void *context);
void signals_unblock(void);

#endif
