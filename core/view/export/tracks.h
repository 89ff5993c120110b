/* What the timeline formats share: how a track is named and numbered in a viewer. */
#ifndef CORE_VIEW_EXPORT_TRACKS_H
#define CORE_VIEW_EXPORT_TRACKS_H

#include "core/record/timeline.h"

/* Viewers know only threads, so every other track is given a thread id that no kernel gives out. */
int64_t track_pid(const struct timeline_track *track);
int64_t track_tid(const struct timeline *timeline, size_t track);

char *track_process_title(const struct timeline_track *track) NEVER_NULL;
/* "worker", "worker: state", or for a whole process "heap". */
char *track_title(const struct timeline_track *track) NEVER_NULL;

#endif
