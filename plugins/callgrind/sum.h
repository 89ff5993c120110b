/* Adding up the files of all of a workload's processes. */
#ifndef PLUGINS_CALLGRIND_SUM_H
#define PLUGINS_CALLGRIND_SUM_H

#include "lib/valgrind/tree.h"
#include "plugins/callgrind/reader.h"

/* Sets the images' figures, and writes the profile and the caveats on the files. `sum` starts
 * zeroed. `repeats` tells that no file shows a reason for the counts to vary. Only the root's file
 * can give an error. */
bool callgrind_sum(profrun_job *job, struct valgrind_tree *tree, struct callgrind_file *sum,
		   bool *repeats, struct error *error);

#endif
