/* What kind of program a file is. */
#ifndef LIB_PROC_PROGRAM_H
#define LIB_PROC_PROGRAM_H

#include <stdbool.h>

/* An executable of this machine's class that names no dynamic loader, and is not the loader. */
bool program_is_static(const char *path);
/* Why our libraries cannot be preloaded into a dynamically linked program, or into a script's
 * interpreter: a phrase such as "is a 32-bit program", to be freed. NULL if nothing speaks against
 * it. */
char *program_why_foreign(const char *path);
/* A shell, a program such as env whose job is to start another, or a script for either. The file is
 * read only if the path has a slash. */
bool program_is_launcher(const char *path);

#endif
