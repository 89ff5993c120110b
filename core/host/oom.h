#ifndef CORE_HOST_OOM_H
#define CORE_HOST_OOM_H

#include <stdint.h>

/* How many processes the kernel has killed for want of memory: in this process's control group
 * where that is counted, else on the host; -1 if neither says. `root` is "" but in tests. */
int64_t oom_kill_count(const char *root);

#endif
