#include "lib/inject/ring_wait.h"

#include "lib/inject/inject.h"

#ifdef __x86_64__
/* From linux/io_uring.h, which older systems lack. */
enum { RING_ENTER = 426, GET_EVENTS = 1, EXTENDED = 8, REGISTERED = 16, KNOWN_FLAGS = 63 };
enum { EXTENDED_SIZE = 24, SYSCALL_LENGTH = 2 };

/* The call's number is overwritten by its result, so it is known by its arguments. A call that had
 * submitted anything would have given that count, and not EINTR. */
static bool is_failed_wait(const greg_t *registers)
{
	uint32_t to_submit = (uint32_t)registers[REG_RSI], wanted = (uint32_t)registers[REG_RDX],
		 flags = (uint32_t)registers[REG_R10];
	if (registers[REG_RAX] != -EINTR || registers[REG_RCX] != registers[REG_RIP] || to_submit ||
	    !wanted || !(flags & GET_EVENTS) || flags > KNOWN_FLAGS ||
	    (flags & EXTENDED ? registers[REG_R9] != EXTENDED_SIZE : registers[REG_R8] != 0))
		return false;
	/* On a ring this does nothing, and on anything else it fails. */
	return syscall(RING_ENTER, (long)registers[REG_RDI], 0L, 0L, (long)(flags & REGISTERED), 0L,
		       0L) == 0;
}

/* Such a program counts on an EINTR after each of its handlers, and is ready for one at any time.
 * To any other, a handler that has just returned might as well have run before the call. */
static bool has_own_mask(const greg_t *registers)
{
	return registers[REG_R10] & EXTENDED && *(const uint64_t *)registers[REG_R8];
}

static bool has_other_signal(const ucontext_t *context)
{
	sigset_t pending;
	sigpending(&pending);
	for (int number = 1; number < NSIG; number++)
		if (sigismember(&pending, number) == 1 &&
		    !sigismember(&context->uc_sigmask, number))
			return true;
	return false;
}

void ring_wait_restart(ucontext_t *context)
{
	greg_t *registers = context->uc_mcontext.gregs;
	int saved = errno;
	if (is_failed_wait(registers) && !has_own_mask(registers) && !has_other_signal(context)) {
		registers[REG_RAX] = RING_ENTER;
		registers[REG_RIP] -= SYSCALL_LENGTH;
	}
	errno = saved;
}
#else
void ring_wait_restart(ucontext_t *context)
{
}
#endif
