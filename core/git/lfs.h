/* Git LFS leaves a small pointer in the place of a file that it has not fetched, and a program
 * that reads one does next to no work. */
#ifndef CORE_GIT_LFS_H
#define CORE_GIT_LFS_H

#include "lib/base/error.h"

/* Fetches what `copy` lacks, whatever the user's settings would skip. It is an error if a file is
 * then a pointer in only one of the trees. Call it before the copy's submodules are checked out. */
bool lfs_complete(const char *original, const char *copy, struct error *error);

#endif
