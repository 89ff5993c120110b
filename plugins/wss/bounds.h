/* Which of the native method's figures are upper bounds or partial, and the caveat for each cause.
 */
#ifndef PLUGINS_WSS_BOUNDS_H
#define PLUGINS_WSS_BOUNDS_H

#include "plugins/wss/samples.h"

/* `footprint` is the execution that gave the footprint: perhaps `windows` again, or NULL. */
void bounds_report(profrun_job *job, struct wss_summary *summary, const struct samples *windows,
		   const struct samples *footprint);

#endif
