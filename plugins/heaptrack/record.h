/* Recording with heaptrack's library alone. Its script can hang, opens a window, writes to the
 * workload's streams and breaks on a space in a path, so the lane never runs it. */
#ifndef PLUGINS_HEAPTRACK_RECORD_H
#define PLUGINS_HEAPTRACK_RECORD_H

#include <profrun/lane.h>

#include "plugins/heaptrack/notes.h"

/* Artifacts. */
#define HEAPTRACK_DATA "data"
#define HEAPTRACK_RAW "raw"
#define HEAPTRACK_NOTES "notes"

enum profrun_state heaptrack_check_host(profrun_job *job);
enum profrun_state heaptrack_wrap(profrun_job *job, const char *const *argv);
/* Reads the notes, and makes the data file from the raw recording or says why there is none. */
enum profrun_state heaptrack_finish_recording(profrun_job *job, struct heaptrack_notes *notes);

#endif
