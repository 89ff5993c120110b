/* Tells the supervisor when a process forks, and exactly when it exits or execs. */
#ifndef PLUGINS_MEMORY_PRELOAD_LIFECYCLE_H
#define PLUGINS_MEMORY_PRELOAD_LIFECYCLE_H

/* Call it once, from a constructor. */
void lifecycle_watch(void);
/* It may run in a vfork child. */
void lifecycle_before_exec(void);

#endif
