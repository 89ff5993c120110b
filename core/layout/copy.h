/* A workload's programs and libraries in another layout.
 *
 * They lie in a temporary folder, among symbolic links to their originals' neighbours, so that a
 * program still finds what lies beside it. The workload keeps its own working directory, and only
 * the words that name these files are changed, so it reads and writes what it always did. */
#ifndef CORE_LAYOUT_COPY_H
#define CORE_LAYOUT_COPY_H

#include "core/layout/code_files.h"
#include "core/layout/link.h"
#include "lib/stats/random.h"

/* Starts zeroed. */
struct layout_copy {
	char *root;
	int lock; /* on `root`, once there is one */
	struct copied_file {
		const struct code_file *original; /* borrowed */
		struct link link;
		char *path; /* of the copy, and safe in shell text but for its last part */
	} * items;
	size_t count;
};

void layout_copy_add(struct layout_copy *copy, const struct code_file *file, const char *links);
/* Once all are added. Fails unless each saved link gives the original's code again. */
bool layout_copy_begin(struct layout_copy *copy, struct error *error);
bool layout_copy_shuffle(struct layout_copy *copy, struct random *random, struct error *error);
/* Changes argv, env, load and ready. `program` is where argv[0] was found, and changes too. */
void layout_copy_redirect(const struct layout_copy *copy, struct launch *launch, char **program);
void layout_copy_free(struct layout_copy *copy); /* and removes the folder */

#endif
