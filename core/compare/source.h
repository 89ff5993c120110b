/* One side of `profrun compare RUN RUN`: a run's folder, or another tool's JSON. */
#ifndef CORE_COMPARE_SOURCE_H
#define CORE_COMPARE_SOURCE_H

#include "core/record/stored_run.h"

/* Where a record lies, so that it can be read again. */
struct source_place {
	uint64_t start, end;
	size_t line;
};

/* How much of a record is read: what names it, or all that a comparison uses. */
enum source_part { SOURCE_NAMES, SOURCE_FIGURES };

struct compare_source {
	const char *name; /* as the user typed it; borrowed */
	struct stored_run run;
	json_object *foreign; /* NULL for a run */
	struct source_place place; /* of the latest record */
};

bool compare_source_open(struct compare_source *source, const char *path, struct error *error);
void compare_source_close(struct compare_source *source); /* accepts a zeroed one */
#define AUTO_COMPARE_SOURCE CLEANUP(compare_source_close)

/* Both give a record that the caller owns. NULL at the end, and at an error. */
json_object *compare_source_next(struct compare_source *source, enum source_part part,
				 struct error *error);
json_object *compare_source_at(struct compare_source *source, struct source_place place,
			       struct error *error);
/* Known only once all its records have been read. */
bool compare_source_is_unfinished(const struct compare_source *source);
json_object *compare_source_host(const struct compare_source *source);

#endif
