#ifndef CORE_CLI_VERIFY_H
#define CORE_CLI_VERIFY_H

#include "core/cli/cli.h"

/* profrun lanes --verify FILE.so [--set ...] [--sample FILE] [-- COMMAND] */
int verify_command(const struct cli_args *args);

#endif
