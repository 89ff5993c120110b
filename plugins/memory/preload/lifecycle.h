/* Tells the supervisor when a process forks, and lets it see the process before it exits or execs.
 */
#ifndef PLUGINS_MEMORY_PRELOAD_LIFECYCLE_H
#define PLUGINS_MEMORY_PRELOAD_LIFECYCLE_H

#include <stdint.h>

/* Call each once, from a constructor. */
void lifecycle_watch(void);
void stop_signal_watch(void);

/* Both may run in a vfork child. The stack from that address up is searched for pointers. */
void lifecycle_before_exit(uintptr_t live_stack);

uintptr_t lifecycle_stack_pointer(void);
/* Makes the function save its callers' registers, and gives an address below them. */
#define LIFECYCLE_LIVE_STACK() (__builtin_unwind_init(), lifecycle_stack_pointer())

#endif
