/* The exact method: the lane's own valgrind tool, with windows counted in instructions. */
#ifndef PLUGINS_WSS_EXACT_H
#define PLUGINS_WSS_EXACT_H

#include <profrun/lane.h>

enum profrun_state exact_plan(profrun_job *job);
enum profrun_state exact_wrap(profrun_job *job, const char *const *argv);
enum profrun_state exact_summarize(profrun_job *job);

#endif
