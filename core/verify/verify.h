/* Puts a lane through what it will meet on users' machines. */
#ifndef CORE_VERIFY_VERIFY_H
#define CORE_VERIFY_VERIFY_H

#include "core/lane/registry.h"
#include "lib/base/json.h"

struct verification {
	const struct lane *lane;
	const struct pairs *options;
	const char *const *argv; /* the workload to try it on */
	const char *sample; /* if set, a capture to analyse in its place */
};

/* A list of {name, result, message}; the result is ok, warning, skipped or failed. */
json_object *verify_lane(const struct verification *verification, struct error *error);

#endif
