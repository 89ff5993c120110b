/* Turns a finished walk into the lane's results. */
#ifndef PLUGINS_WAIT_LANE_RESULTS_H
#define PLUGINS_WAIT_LANE_RESULTS_H

#include "plugins/wait/lane/walk.h"
#include "plugins/wait/lane/wording.h"

void results_write(struct wording *wording, const struct walk *walk);
void locks_write(struct wording *wording, const struct walk *walk);
void caveats_write(profrun_job *job, const struct walk *walk);

#endif
