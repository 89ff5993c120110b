/* Words to shell text. */
#ifndef LIB_BASE_SHELL_H
#define LIB_BASE_SHELL_H

#include "lib/base/text.h"

/* Appends `word` so that /bin/sh reads it as that one word. */
void shell_quote(struct text *text, const char *word);
/* A command that can be pasted. NULL ends the words. */
char *shell_join(const char *const *words) NEVER_NULL;

#endif
