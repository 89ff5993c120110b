/* libunwind, made safe to use in someone else's process.
 *
 * It is loaded privately, because linking it would put its _Unwind_* in place of libgcc's and break
 * exceptions and cancellation. It gets no descriptor, adds no cancellation point, and reads only
 * memory that is known to be there. Link lib/libinject.a.
 *
 * A backtrace fills `frames` with return addresses, innermost first, and gives their number: 0 if
 * libunwind is not loaded, and `capacity` if the stack may go on. It keeps errno, and needs about
 * 8 KiB of stack. */
#ifndef LIB_INJECT_UNWIND_H
#define LIB_INJECT_UNWIND_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Call it once, from a constructor: it uses dlopen, which allocates. */
bool unwind_load(void);

/* libunwind holds the lock of its cache while it waits for the loader's, so it deadlocks with a
 * thread that unwinds inside dl_iterate_phdr. This does without that cache. */
void unwind_take_no_lock(void);

/* The first frames are those of this module and its caller: look for a known return address. It is
 * many times faster until unwind_forget is called, and may allocate. */
size_t unwind_here_cached(uintptr_t *frames, size_t capacity);

/* Call it after a library has been unloaded. */
void unwind_forget(void);

#endif
