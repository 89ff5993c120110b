/* Allocation sites. The site of an allocation is the innermost frame of the user's own code: the
 * first one past the allocator, libc, and the standard libraries of C++ and Rust, inlined or not.
 *
 * Profiles keep those frames, and whoever ranks or compares sites asks here. The answer rests only
 * on a frame's function, file, module and PROFRUN_INLINED, so it also holds for a stored run. */
#ifndef LIB_HEAP_SITE_H
#define LIB_HEAP_SITE_H

#include <profrun/lane.h>
#include <stdbool.h>

/* Of C++ or Rust, wherever it is installed; or one of libc's inline wrappers. */
bool heap_is_standard_library_file(const char *path);
/* Takes a frame that has been named. Any of its strings may be NULL. */
bool heap_is_runtime_frame(const struct profrun_frame *frame);
/* The index of the site in a named stack, leaf first. It is 0 if no frame is the user's. */
size_t heap_site_index(const struct profrun_frame *stack, size_t depth);
/* Whether a profile with this column holds allocations, and so is ranked by site, not by leaf. */
bool heap_column_has_sites(const char *column);

#endif
