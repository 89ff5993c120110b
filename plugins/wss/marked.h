/* The region marks of <profrun/mark.h>, as both live methods ask for them and report them. */
#ifndef PLUGINS_WSS_MARKED_H
#define PLUGINS_WSS_MARKED_H

#include "plugins/wss/marks/protocol.h"
#include "plugins/wss/summary.h"

void marked_preload(profrun_job *job, const char *library);
/* Labels the region. With no passes it is the whole run, or an error if one was named. */
enum profrun_state marked_report(profrun_job *job, struct wss_summary *summary, size_t passes,
				 bool is_unended);
/* For a region that holds no whole window. */
void marked_report_short(profrun_job *job, const char *window_option);

#endif
