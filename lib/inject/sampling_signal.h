/* The signal by which a preloaded library samples its process, shared with the program, and the CPU
 * timers that send it. Linking sampling_signal.c puts wrappers in front of libc's signal functions.
 *
 * It is SIGURG because that is ignored by default. A program survives it after an exec, and after
 * resetting its handlers by raw system calls, which no wrapper sees.
 *
 * The program can neither take the signal over nor block the samples, yet its own SIGURG works. Its
 * action is noted, and carried out for signals that are not samples. Where it blocks SIGURG, the
 * kernel is told to block SIGSTKFLT, which nothing uses, so that the wish is inherited, saved and
 * restored with the rest of the mask. When a SIGURG of the program's arrives while that is blocked,
 * the thread stops sampling, blocks SIGURG in earnest and sends it again. It is then pending for
 * sigwait or a signalfd, as it would have been. */
#ifndef LIB_INJECT_SAMPLING_SIGNAL_H
#define LIB_INJECT_SAMPLING_SIGNAL_H

#include "lib/inject/inject.h"

#define SAMPLING_SIGNAL SIGURG

/* Both are called in signal handlers. */
struct sampling_calls {
	/* Whether the signal was a sample. Other signals wait meanwhile, but this one does not. The
	 * context is NULL if a handler held the signal back, so that it says nothing of the time.
	 */
	bool (*take)(const siginfo_t *info, const void *context);
	/* Stops or restarts whatever sends the calling thread its samples. */
	void (*pause)(bool paused);
	bool on_alternate_stack; /* even where the program's own action does not ask for it */
};

/* Once in a process, after wrap_find_all. */
void sampling_signal_install(const struct sampling_calls *calls);
/* In each thread, and in a forked child, once its sampling has started. */
void sampling_signal_adopt_thread(void);
/* After a call that may have taken a pending signal. It costs nothing unless sampling is paused. */
void sampling_signal_resume(void);

/* A timer on the calling thread's CPU clock. It expires only while the thread runs, so it
 * interrupts no sleep, and only at the kernel's tick. */
bool sampling_timer_start(int *timer, int64_t first_ns, int64_t period_ns);
void sampling_timer_stop(int timer);
/* How many periods the signal stands for: 0 if no such timer sent it. */
uint32_t sampling_timer_periods(const siginfo_t *info);

#endif
