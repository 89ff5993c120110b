/* Kinds of program whose figures are not what the user wanted to see. */
#ifndef LIB_HEAP_PROGRAM_H
#define LIB_HEAP_PROGRAM_H

#include <stdbool.h>

/* An executable of this machine's class that names no dynamic loader. */
bool program_is_static(const char *path);
/* A shell, a program such as env whose job is to start another, or a script for either. The file is
 * read only if the path has a slash. */
bool program_is_launcher(const char *path);

#endif
