/* One lane's part of the terminal summary. */
#ifndef CORE_VIEW_SUMMARY_LANE_H
#define CORE_VIEW_SUMMARY_LANE_H

#include "core/view/screen.h"
#include "lib/base/json.h"

/* False if the lane's files could not be read; what the record itself holds is still printed. */
bool summary_print_lane(const struct screen *screen, size_t indent, const char *run_directory,
			const json_object *capture, struct error *error);
/* Adds the kinds of a record's or capture's caveats to the line, so that they stay by the figures.
 */
void summary_print_caveat_kinds(const struct screen *screen, const json_object *holder);

#endif
