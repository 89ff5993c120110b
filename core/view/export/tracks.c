#include "core/view/export/tracks.h"

#include <inttypes.h>

enum { FIRST_INVENTED_ID = 1 << 30 };

int64_t track_pid(const struct timeline_track *track)
{
	return track->pid ? track->pid : FIRST_INVENTED_ID;
}

int64_t track_tid(const struct timeline *timeline, size_t track)
{
	const struct timeline_track *own = &timeline->tracks.items[track];
	return own->tid && !own->name ? own->tid : FIRST_INVENTED_ID + 1 + (int64_t)track;
}

char *track_process_title(const struct timeline_track *track)
{
	if (track->process)
		return xasprintf("%s", track->process);
	return track->pid ? xasprintf("process %" PRId64, track->pid) : xasprintf("workload");
}

char *track_title(const struct timeline_track *track)
{
	if (!track->tid)
		return track->name ? xasprintf("%s", track->name) : track_process_title(track);
	AUTO_FREE char *thread = track->thread ? xasprintf("%s", track->thread)
					       : xasprintf("thread %" PRId64, track->tid);
	return track->name ? xasprintf("%s: %s", thread, track->name) : STEAL(thread);
}
