/* Reads a recording of `perf record` as a capture of one execution.
 *
 * `perf script` decodes and unwinds it, so every version of the format that the installed perf
 * knows can be read. A frame keeps the name that perf gave it, unless the very file that was
 * recorded is here: it then becomes an offset in that file, and gets source lines as a live sample
 * does. */
#ifndef PLUGINS_PERF_IMPORT_IMPORT_H
#define PLUGINS_PERF_IMPORT_IMPORT_H

#include "lib/base/lines.h"
#include "lib/base/list.h"
#include "plugins/perf/capture.h"

struct import_order {
	const char *wanted_event; /* if the recording lacks it, its first event is read */
	const struct pairs *build_ids; /* by path */
};

bool import_is_recording(const char *path);
/* `perf` is the tool's path. `others` gets the names of the events that were passed over. */
bool import_recording(struct capture *capture, const char *path, const char *perf,
		      const char *wanted_event, struct strlist *others, struct error *error);
/* The same, from what `perf script` printed. */
bool import_script(struct capture *capture, struct lines *lines, const struct import_order *order,
		   struct strlist *others, struct error *error);

#endif
