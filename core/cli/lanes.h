#ifndef CORE_CLI_LANES_H
#define CORE_CLI_LANES_H

#include "core/lane/registry.h"

/* A line on stdout for each option: its name, type, meaning, range and default. */
void lanes_print_options(const struct lane *lane, int indent);
/* Adds the names of the lanes that have any of these profrun_explains bits. */
void lanes_add_explaining(struct lane_registry *registry, uint32_t what, struct strlist *names);

#endif
