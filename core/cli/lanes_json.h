/* What `profrun lanes` has found, and its JSON (profrun.lanes/v1 and profrun.verify/v1). */
#ifndef CORE_CLI_LANES_JSON_H
#define CORE_CLI_LANES_JSON_H

#include "core/lane/registry.h"
#include "core/record/caveat.h"
#include "core/verify/verify.h"

struct listed_lane {
	const struct lane *lane;
	const struct lane *winner; /* the lane that its name stands for, or NULL */
	const char *status;
	char *tool, *tool_version;
	struct caveat_list caveats;
};

struct lane_listing {
	struct listed_lane *items;
	size_t count;
	struct {
		struct lane_file *items; /* borrowed from the registry */
		size_t count;
	} unloadable;
};

void lanes_print_json(const struct lane_listing *listing);
void lanes_print_checks_json(const struct check_list *checks);

#endif
