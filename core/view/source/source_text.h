/* Finds the source that a profile's line numbers refer to.
 *
 * Costs beside the wrong lines would mislead, so a file is used only if it has the checksum that
 * the run stored. It is looked for at its own path, through the user's mappings, under the current
 * folder, and in the commits that the run names. Where the run stored no checksum, the file at the
 * path is used, with a warning if it looks newer. */
#ifndef CORE_VIEW_SOURCE_SOURCE_TEXT_H
#define CORE_VIEW_SOURCE_SOURCE_TEXT_H

#include "core/record/profile.h"
#include "core/record/run.h"

struct source_search {
	struct pairs mappings; /* from a folder of the build to a folder here */
	bool force; /* use a file that has changed, too */
	/* A file of a commit, by its path from the repository's top; NULL if there is none. Its
	 * last line end may be missing. The function may be NULL. */
	char *(*read_from_commit)(const struct run_info *run, const char *commit, const char *path);
};

struct source_text {
	char *file; /* as the profile names it */
	char *origin; /* where it was read; NULL if it was not, and then it has no lines */
	struct strlist lines; /* with blanks for tabs, and no line ends */
	const char *caveat_kind; /* or NULL */
	char *caveat;
};

/* The files of one profile, each read once. Set the first four members. */
struct source_texts {
	const struct source_search *search;
	const struct run_info *run;
	const struct profile *profile;
	const char *cwd; /* the workload's, or NULL */

	struct source_text **items;
	size_t count;
};

const struct source_text *source_texts_get(struct source_texts *texts, const char *file) NEVER_NULL;
void source_texts_free(struct source_texts *texts);
/* Counting from 1. NULL if there is no such line. */
const char *source_line(const struct source_text *text, size_t number);

#endif
