/* Asks the supervisor to look at this process now. All are safe in a signal handler. */
#ifndef PLUGINS_MEMORY_PRELOAD_REQUEST_H
#define PLUGINS_MEMORY_PRELOAD_REQUEST_H

#include "plugins/memory/preload/session.h"

#pragma GCC visibility push(hidden)

/* Waits for the answer. `module_id` may be NULL, and is left alone if no answer comes. */
void request_and_wait(enum request_kind kind, uint64_t value, char *module_id);
/* Makes every thread wait at its next call, for the supervisor to search the process and send the
 * signal again. False if there is nobody to ask. */
bool request_stop(int number);

/* A search for lost blocks needs a moment at which no thread is in an event. So between these two,
 * the other threads wait in request_await_search at their next call. */
void request_hold_threads(void);
void request_release_threads(void);
void request_await_search(void);

/* The resident set is often at its peak just before much of it is given back. */
static inline void request_before_release(size_t bytes)
{
	if (__builtin_expect(bytes >= LEAST_RELEASE_BYTES, 0) && session.settings.inspects &&
	    bytes >= session.shared->release_bytes)
		request_and_wait(REQUEST_RELEASE, bytes, NULL);
}

#pragma GCC visibility pop

#endif
