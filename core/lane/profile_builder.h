/* One stack profile while a lane builds it, and the writer of core/record/profile.h's format. */
#ifndef CORE_LANE_PROFILE_BUILDER_H
#define CORE_LANE_PROFILE_BUILDER_H

#include "core/lane/frames.h"
#include "core/record/summary.h"

struct profile_builder;

struct profile_builder *profile_builder_new(struct frames *frames, size_t column_count) NEVER_NULL;
void profile_builder_label(struct profile_builder *builder, const char *key, const char *value);
/* Gives the bytes of memory that the sample took: none if its stack was known. */
size_t profile_builder_add(struct profile_builder *builder, const struct profrun_frame *stack,
			   size_t depth, const int64_t *values);
bool profile_builder_write(struct profile_builder *builder, const struct column_list *columns,
			   const char *path, struct error *error);
/* Adds the modules whose stripped functions are the leaf in over a tenth of the first column. */
void profile_builder_find_stripped(struct profile_builder *builder, struct strlist *modules);

#endif
