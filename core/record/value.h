/* What all the stored structs are made of.
 *
 * A figure that was not measured is NaN, never 0, so these structs do not start zeroed: make them
 * with their _new, _init or _add functions. Each owns all that it points to. A list is a struct of
 * `items` and `count`; adding to it may move its items. */
#ifndef CORE_RECORD_VALUE_H
#define CORE_RECORD_VALUE_H

#include <stdint.h>

#include "lib/base/error.h"
#include "lib/base/list.h"
#include "profrun/lane.h"

#define SCHEMA_RUN "profrun.run/v1"
#define SCHEMA_WORKLOAD "profrun.workload/v1"
#define SCHEMA_SUMMARY "profrun.summary/v1"
#define SCHEMA_PROFILE "profrun.profile/v1"
#define SCHEMA_TIMELINE "profrun.timeline/v1"
#define SCHEMA_COMPARISON "profrun.comparison/v1"

#define NO_INTEGER INT64_MIN

/* The keys of a stored object that this release does not know. Only codec.c looks inside. */
typedef struct json_object unknown_keys;

/* Loops over a list, with `item` pointing at each of its items. */
#define EACH(item, list) \
	for (__typeof__(*(list).items) *item = (list).items; \
	     item && item < (list).items + (list).count; item++)

struct number_list {
	double *items; /* NaN where there is none */
	size_t count;
};

struct integer_list {
	int64_t *items;
	size_t count;
};

struct named_number {
	char *name;
	double value;
};

struct number_map {
	struct named_number *items;
	size_t count;
};

struct named_numbers {
	char *name;
	struct number_list values;
};

struct number_list_map {
	struct named_numbers *items;
	size_t count;
};

double number_map_get(const struct number_map *map, const char *name); /* NaN if it has none */
void number_map_set(struct number_map *map, const char *name, double value);
void number_map_free(struct number_map *map);
const struct number_list *number_list_map_find(const struct number_list_map *map, const char *name);
/* The list of that name, which is added if it is not there. */
struct number_list *number_list_map_ensure(struct number_list_map *map, const char *name)
	NEVER_NULL;

/* What is left of a lane's `better` without its flags. */
static inline enum profrun_better better_direction(uint32_t better)
{
	return better &
	       ~(uint32_t)(PROFRUN_EXACT | PROFRUN_GATED | PROFRUN_PARTIAL | PROFRUN_UPPER_BOUND);
}

/* "neutral", "lower" or "higher". Any other word reads as neutral. */
const char *better_name(enum profrun_better better) NEVER_NULL;
enum profrun_better better_from_name(const char *name);

/* Replaces an owned string with a copy of `text`, which may be NULL. */
void text_replace(char **member, const char *text);

#endif
