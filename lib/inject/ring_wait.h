/* A CPU timer's signal is sent on the way out of the kernel, so it interrupts no system call. The
 * exception is a wait for an io_uring, which does that work itself before it sleeps, and then fails
 * with EINTR whatever SA_RESTART says. */
#ifndef LIB_INJECT_RING_WAIT_H
#define LIB_INJECT_RING_WAIT_H

#include <ucontext.h>

/* In the handler of a sample, while other signals are blocked. If the sample alone ended such a
 * wait, the thread makes the call again. Only on x86-64: AArch64 has lost the first argument. */
void ring_wait_restart(ucontext_t *context);

#endif
