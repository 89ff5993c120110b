/* The text of the short, commented catalog that `profrun init` writes. */
#ifndef CORE_INIT_FIRST_CATALOG_H
#define CORE_INIT_FIRST_CATALOG_H

#include "core/init/project.h"
#include "lib/base/error.h"
#include "lib/base/list.h"

#define PLACEHOLDER_PROGRAM "./my-program"

/* `command` may be empty, for the project's program. NULL if YAML cannot hold one of its words. */
char *first_catalog_text(const struct project *project, const struct strlist *command,
			 const struct strlist *lanes, struct error *error);

#endif
