/* Finds lanes and describes them. Shared objects are opened only in workers. */
#ifndef CORE_LANE_REGISTRY_H
#define CORE_LANE_REGISTRY_H

#include <profrun/lane.h>

#include "lib/base/error.h"
#include "lib/base/list.h"

struct lane_option {
	char *name, *fallback, *help, *allowed;
	enum profrun_type type;
};

struct lane_metric {
	char *name; /* '*' stands for any text */
	char *unit;
	uint32_t better; /* with its flags */
};

struct lane {
	char *name, *version, *summary, *path;
	struct lane_option *options; /* the lane's own, then `timeout`, which every lane takes */
	size_t option_count;
	bool offline_only, can_attach;
	uint32_t explains; /* profrun_explains bits */
	bool declares_metrics; /* if not, it may give any */
	struct lane_metric *metrics;
	size_t metric_count;
};

/* The declaration that a metric's name matches, or NULL. A whole name goes before a pattern. */
const struct lane_metric *lane_find_metric(const struct lane *lane, const char *name);

struct lane_registry;

/* Searches `directories` (from --lane-path), PROFRUN_LANE_PATH, what lane_registry_add gave, and
 * then the installed lanes. */
struct lane_registry *lane_registry_new(const char *const *directories);
void lane_registry_add(struct lane_registry *registry, const char *directory);
void lane_registry_free(struct lane_registry *registry); /* accepts NULL */

/* The error names the nearest lane, or says why the file of that name cannot be loaded. */
const struct lane *lane_registry_find(struct lane_registry *registry, const char *name,
				      struct error *error);

/* A *.so in the search path. */
struct lane_file {
	char *path;
	struct lane *lane; /* NULL if it cannot be loaded, and then `problem` says why */
	char *problem;
};

/* Looks at every file, and gives the one at `index` in the order of the search, or NULL. A
 * library that belongs to a lane beside it is passed over. */
const struct lane_file *lane_registry_file(struct lane_registry *registry, size_t index);

/* Checks a value as a user typed it and stores it under the option's declared name. A relative
 * PATH starts at `directory`. The error names the nearest option, or what is wrong with the value.
 * A LIST has an item a line, or if there is no line end at all, commas between its items. */
bool lane_set_option(const struct lane *lane, struct pairs *options, const char *name,
		     const char *value, const char *directory, struct error *error);

#endif
