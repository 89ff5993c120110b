/* Splits a command into words by the shell's rules for quotes, with no shell and no expansion. */
#ifndef CORE_CATALOG_WORDS_H
#define CORE_CATALOG_WORDS_H

#include "lib/base/error.h"
#include "lib/base/list.h"

/* Refuses what only a shell could run, and ends that error with `remedy`. `unexpanded` is set to a
 * character outside quotes that a shell would have expanded, if there is one. */
bool words_split(const char *command, const char *remedy, struct strlist *words, char *unexpanded,
		 struct error *error);

#endif
