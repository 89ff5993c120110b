/* Links a program again with its code at other addresses, from a build that knows nothing of it.
 *
 *     linker.c      stands in for ld during `setup`, and saves each link          (a program)
 *     link.c        those saved links, each filed under the fingerprint of what it made
 *     code_files.c  which programs and libraries a workload runs
 *     relink.c      repeats a link with padding (padding.c) between its inputs
 *     copy.c        holds the relinked files, and points a workload's words at them
 *
 * The build itself gets the very link that it asked for, and every padded file lies in a temporary
 * folder, so there is nothing to undo however profrun ends. A saved link is trusted only once it
 * has given the same code again. core/run/layout_rounds.c times the copies. */
#ifndef CORE_LAYOUT_LINK_H
#define CORE_LAYOUT_LINK_H

#include <stdint.h>

#include "lib/base/error.h"
#include "lib/base/list.h"

/* Names the folder in which linker.c saves links. */
#define LINKS_VARIABLE "PROFRUN_LINKS"

/* Starts zeroed. */
struct link {
	char *cwd, *output;
	struct strlist environment; /* NAME=VALUE, for the few that a linker reads */
	struct strlist argv; /* without the options that name files to write */
	struct strlist inputs; /* those words of argv that may bring code */
	int64_t took_ns; /* in the build */
};

void link_free(struct link *link);
#define AUTO_LINK CLEANUP(link_free)

/* A checksum of the code and data of a program or shared library, which stripping and installing
 * leave as it is. NULL for any other file. */
char *link_fingerprint(const char *path);

bool link_save(const struct link *link, const char *folder, const char *fingerprint);
bool link_is_saved(const char *folder, const char *fingerprint);
/* The link that wrote `file`, or else any that gave its code, as for a stripped copy. */
bool link_load(struct link *link, const char *folder, const char *fingerprint, const char *file);
void link_list_outputs(const char *folder, struct strlist *outputs); /* those that still exist */

/* Whether it belongs to the system, and so to no build. */
bool link_is_system_path(const char *real_path);

#endif
