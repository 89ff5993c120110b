/* One side of `profrun compare RUN RUN`: a run's folder, or another tool's JSON. */
#ifndef CORE_COMPARE_SOURCE_H
#define CORE_COMPARE_SOURCE_H

#include "core/record/excerpt.h"
#include "core/record/stored_run.h"

/* Where a record lies, so that it can be read again. */
struct source_place {
	uint64_t start, end;
	size_t line;
};

struct compare_source {
	const char *name; /* as the user typed it; borrowed */
	struct stored_run run; /* of another tool's file, only the host is known */
	struct record_list foreign; /* empty for a run */
	struct record *latest; /* of a run */
	struct source_place place; /* of the latest record */
};

bool compare_source_open(struct compare_source *source, const char *path, struct error *error);
void compare_source_close(struct compare_source *source); /* accepts a zeroed one */

/* Both give a record that lives until either is called again. NULL at the end, and at an error. */
struct record *compare_source_next(struct compare_source *source, enum record_part part,
				   struct error *error);
struct record *compare_source_at(struct compare_source *source, struct source_place place,
				 struct error *error);
/* Known only once all its records have been read. */
bool compare_source_is_unfinished(const struct compare_source *source);

#endif
