/* One stack profile while a lane builds it, and the writer of core/record/profile.h's format. */
#ifndef CORE_LANE_STACKS_H
#define CORE_LANE_STACKS_H

#include "core/lane/frames.h"
#include "lib/base/json.h"

struct stacks;

struct stacks *stacks_new(struct frames *frames, size_t column_count) NEVER_NULL;
void stacks_label(struct stacks *stacks, const char *key, const char *value);
/* Gives the bytes of memory that the sample took: none if its stack was known. */
size_t stacks_add(struct stacks *stacks, const struct profrun_frame *stack, size_t depth,
		  const int64_t *values);
bool stacks_write(struct stacks *stacks, json_object *columns, const char *path,
		  struct error *error);
/* Adds the modules whose stripped functions are the leaf in over a tenth of the first column. */
void stacks_find_stripped(struct stacks *stacks, struct strlist *modules);

#endif
