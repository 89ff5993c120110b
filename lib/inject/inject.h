/* Basics for code that runs inside other people's processes. */
#ifndef LIB_INJECT_INJECT_H
#define LIB_INJECT_INJECT_H

#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

#define INJECT_EXPORT __attribute__((visibility("default")))
/* Any other model may call malloc on first use. */
#define INJECT_THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

/* Whether 8 bytes can be read there. The kernel copies the mask before it looks at the first
 * argument, which is invalid, so the call changes nothing. */
static inline bool inject_is_readable(uintptr_t address)
{
	int saved = errno;
	bool readable = address && syscall(SYS_rt_sigprocmask, -1, address, NULL, 8) != 0 &&
			errno != EFAULT;
	errno = saved;
	return readable;
}

#endif
