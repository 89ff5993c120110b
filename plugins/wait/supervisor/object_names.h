/* Names a lock, condition or semaphore by the global variable that holds it. */
#ifndef PLUGINS_WAIT_SUPERVISOR_OBJECT_NAMES_H
#define PLUGINS_WAIT_SUPERVISOR_OBJECT_NAMES_H

#include "plugins/wait/supervisor/model.h"

/* "queue_lock", or "server+0x40" for a member. NULL on the heap or a stack, or without symbols.
 * The name lives until object_names_free. */
const char *object_name(struct program *program, enum wait_kind kind, uint64_t address);
void object_names_free(struct program *program);

#endif
