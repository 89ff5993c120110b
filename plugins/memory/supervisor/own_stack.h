/* Tells whether the part of a stack below a thread's frames is dead.
 *
 * It is not if the program has switched onto a local array, as a coroutine library may with
 * assembly code of its own. The frames then no longer lead up to where libc started the thread. */
#ifndef PLUGINS_MEMORY_SUPERVISOR_OWN_STACK_H
#define PLUGINS_MEMORY_SUPERVISOR_OWN_STACK_H

#include "plugins/memory/shared.h"
#include "plugins/memory/supervisor/address_space.h"
#include "plugins/memory/supervisor/threads.h"

/* `area` holds the thread's stack pointer. False also if its frames cannot be followed. */
bool is_on_own_stack(const struct address_space *space, const struct area *area,
		     const struct stopped_thread *thread);
/* The same for a thread that has told where it waits, which needs no ptrace. */
bool waits_on_own_stack(const struct address_space *space, const struct area *area,
			struct thread_position position);

#endif
