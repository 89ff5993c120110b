/* The peak of a tree's heap. Each process has a valgrind of its own, and they share no clock, so
 * what several of them held at once is not known. */
#ifndef LIB_VALGRIND_PEAK_H
#define LIB_VALGRIND_PEAK_H

#include "lib/valgrind/tree.h"

/* A shell that only starts programs holds less than this: in its heap, and in all its mappings. */
#define VALGRIND_LAUNCHER_HEAP_BYTES (512.0 * 1024)
#define VALGRIND_LAUNCHER_MAPPED_BYTES (16.0 * 1024 * 1024)

struct valgrind_peak {
	size_t image; /* the one that holds it */
	bool is_partial; /* other processes have heaps too */
};

/* `peaks` has an item for each image: 0 or NaN for one that allocated nothing of its own. Records
 * the caveat. */
struct valgrind_peak valgrind_find_peak(profrun_job *job, const struct valgrind_tree *tree,
					const double *peaks, double launcher_bytes);

#endif
