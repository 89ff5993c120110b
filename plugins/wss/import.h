/* Summarises a recording in the format of valgrind-ws: the user's, or the exact method's. */
#ifndef PLUGINS_WSS_IMPORT_H
#define PLUGINS_WSS_IMPORT_H

#include <profrun/lane.h>

/* `flags` are added to every figure. */
enum profrun_state import_summarize(profrun_job *job, const char *path, uint32_t flags);

#endif
