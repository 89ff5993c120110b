/* The variables that a command gets. */
#ifndef CORE_PROCESS_ENVIRONMENT_H
#define CORE_PROCESS_ENVIRONMENT_H

#include "lib/base/list.h"

/* NAME=VALUE items: this process's own (with `clear`, only PATH), then `changes`. */
void environment_build(struct strlist *environment, bool clear, const struct pairs *changes);

#endif
