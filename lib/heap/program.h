/* Kinds of program whose figures are not what the user wanted to see. */
#ifndef LIB_HEAP_PROGRAM_H
#define LIB_HEAP_PROGRAM_H

#include <stdbool.h>

/* An executable of this machine's class that names no dynamic loader. */
bool program_is_static(const char *path);
/* By its name: a shell, a shell script, or a program such as env whose job is to start another. */
bool program_is_launcher(const char *path);

#endif
