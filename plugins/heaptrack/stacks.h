#ifndef PLUGINS_HEAPTRACK_STACKS_H
#define PLUGINS_HEAPTRACK_STACKS_H

#include "plugins/heaptrack/notes.h"
#include "plugins/heaptrack/reader.h"

/* The profile `heap`, each stack starting at the caller of the allocator. */
void heaptrack_write_profile(profrun_job *job, struct heaptrack_file *file,
			     const struct heaptrack_notes *notes);

#endif
