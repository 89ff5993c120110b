/* Callgrind's costs by function: the profile, and the table with inclusive costs. */
#ifndef PLUGINS_CALLGRIND_FUNCTIONS_H
#define PLUGINS_CALLGRIND_FUNCTIONS_H

#include <profrun/lane.h>

#include "plugins/callgrind/reader.h"

/* `file` gives the columns. */
profrun_set *callgrind_begin_profile(profrun_job *job, const struct callgrind_file *file);
void callgrind_write_samples(profrun_job *job, profrun_set *profile,
			     const struct callgrind_file *file);
void callgrind_write_functions(profrun_job *job, const struct callgrind_file *file);

#endif
