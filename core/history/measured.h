/* A history that is measured here, commit by commit.
 *
 * Each commit runs in pairs with an anchor, which is the first commit or the latest at which a
 * figure changed. So the host's drift cancels, and errors do not add up from commit to commit. A
 * difference becomes a change only if a second comparison has it too. */
#ifndef CORE_HISTORY_MEASURED_H
#define CORE_HISTORY_MEASURED_H

#include "core/against/builds.h"
#include "core/history/history.h"

/* `line` is the commits, the oldest first. `on_commit` is told of each that is done. */
bool history_measure(struct history *history, struct builds *builds, const struct strlist *line,
		     void (*on_commit)(const struct history *history, size_t run),
		     struct error *error);

#endif
