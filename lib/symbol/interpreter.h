/* Interpreters, whose own functions are all that a native profile of a script can name. */
#ifndef LIB_SYMBOL_INTERPRETER_H
#define LIB_SYMBOL_INTERPRETER_H

#include <stdbool.h>

struct interpreter {
	const char *language;
	const char *advice; /* on how to get that language's own frames */
};

/* The one whose program or library this is, or NULL. `module` may be NULL. */
const struct interpreter *interpreter_find(const char *module);
/* Whether an interpreter gave this name to a script's function, so that no advice is needed. */
bool interpreter_named_it(const char *function);

#endif
