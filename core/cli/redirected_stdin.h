/* `profrun -- wc -l < file` means what it does without profrun, in every execution. */
#ifndef CORE_CLI_REDIRECTED_STDIN_H
#define CORE_CLI_REDIRECTED_STDIN_H

#include "core/catalog/catalog.h"
#include "core/record/caveat.h"

/* Makes our standard input that of commands from the command line, or adds a caveat on why not. */
void redirected_stdin_pass_on(struct catalog *catalog, struct caveat_list *caveats);

#endif
