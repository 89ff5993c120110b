/* Wrappers that tell the runtime of the calls that wait, and of those that end a wait. */
#ifndef PLUGINS_CAUSAL_PRELOAD_WRAP_H
#define PLUGINS_CAUSAL_PRELOAD_WRAP_H

#include "lib/inject/wrap.h"
#include "plugins/causal/preload/runtime.h"

/* For the runtime's own use, since syscall() would count it as the program's wait. */
void wrap_bare_futex(_Atomic uint32_t *word, int operation, uint32_t value,
		     const struct timespec *limit);

#define WRAP_WAKING(type, name, parameters, arguments) \
	WRAP(type, name, parameters) \
	{ \
		runtime_settle(); \
		return NEXT(name) arguments; \
	}

/* The body of a wrapper that may block. While the call has `timed_out` and the thread is in debt,
 * `again` repeats it for `overtime`. `from_inside` says whether a profiled thread ended the wait,
 * and is evaluated only when the answer matters. All three can use `result` and `since_ns`. */
#define RETURN_AFTER_WAIT(before, call, timed_out, again, from_inside) \
	int64_t since_ns = before(); \
	int earlier_errno = errno; \
	errno = 0; \
	__typeof__(call) result = call; \
	for (struct overtime overtime = { 0 }; \
	     since_ns && runtime_wants_overtime(&overtime, timed_out);) \
		result = (errno = 0, again); \
	int failure = errno; \
	runtime_after_block(since_ns, \
			    runtime_needs_waker(since_ns) && \
				    ((from_inside) || runtime_was_signalled(since_ns, failure))); \
	errno = failure ? failure : earlier_errno; \
	return result

#define RETURN_AFTER_BLOCKING(call, from_inside) \
	RETURN_AFTER_WAIT(runtime_before_block, call, false, call, from_inside)
#define RETURN_AFTER_IDLING(call, from_inside) \
	RETURN_AFTER_WAIT(runtime_before_idling, call, false, call, from_inside)

#define WRAP_BLOCKING(type, name, parameters, arguments, from_inside) \
	WRAP(type, name, parameters) \
	{ \
		RETURN_AFTER_BLOCKING(NEXT(name) arguments, from_inside); \
	}

#define WRAP_IDLING(type, name, parameters, arguments, from_inside) \
	WRAP(type, name, parameters) \
	{ \
		RETURN_AFTER_IDLING(NEXT(name) arguments, from_inside); \
	}

#define WRAP_TIMED(before, type, name, parameters, arguments, timed_out, again, from_inside) \
	WRAP(type, name, parameters) \
	{ \
		RETURN_AFTER_WAIT(before, NEXT(name) arguments, timed_out, again, from_inside); \
	}

#endif
