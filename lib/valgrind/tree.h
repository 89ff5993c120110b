/* A workload under valgrind as a whole: every program that any of its processes ran.
 *
 * An image is one program in one process, from a fork or an exec to the next exec or the end. Each
 * has an output file of its own, and a forked one also has a record of what it inherited. A lane
 * reads the files, takes off what was inherited, and adds the images up. An image whose own figure
 * cannot be told is left out, and makes the sum partial: it is never guessed.
 *
 *     valgrind_tree_open, then set each image's figure, then valgrind_tree_finish
 *
 * A file given to `profrun analyze` is a tree of one image. */
#ifndef LIB_VALGRIND_TREE_H
#define LIB_VALGRIND_TREE_H

#include "lib/valgrind/run.h"

struct valgrind_image {
	const struct valgrind_process *process; /* NULL for an output file that came alone */
	const char *command; /* may be NULL */
	char *program; /* live: its path */
	char *stem; /* live: the path of its files, without the extension */
	char *output; /* may not exist; NULL if a log is all there is */
	char *stem_at_fork; /* of the snapshot of what it inherited; NULL unless it was forked */
	bool was_replaced; /* by an exec */
	bool is_launcher;

	/* The lane sets these. */
	double figure; /* its own, without what it inherited; NaN until then */
	bool inheritance_unknown; /* the reason why `figure` stays NaN */
};

struct valgrind_tree {
	struct valgrind_run run;
	struct valgrind_image *images; /* those of one process are adjacent and in order */
	size_t count;
	/* The last image of the process that was started. If its file is bad, the capture fails. */
	const struct valgrind_image *root;
	bool may_vary; /* because processes race, or the workload was stopped */

	/* Known after valgrind_tree_finish. */
	const struct valgrind_image *main; /* its files have moved to the artifacts */
	bool is_partial;
};

/* Free the tree whatever the state. */
enum profrun_state valgrind_tree_open(profrun_job *job, const struct valgrind_tool *tool,
				      struct valgrind_tree *tree);
/* Writes the table `processes`, and the caveats on the images that are left out. */
enum profrun_state valgrind_tree_finish(profrun_job *job, const struct valgrind_tool *tool,
					struct valgrind_tree *tree);
void valgrind_tree_free(struct valgrind_tree *tree);
#define AUTO_VALGRIND_TREE CLEANUP(valgrind_tree_free)

/* The flags of a gated count. `repeats` is what the lane knows, such as that no thread started. */
uint32_t valgrind_tree_flags(const struct valgrind_tree *tree, bool repeats);
/* Tags a profile's next samples with the image's program, if there are several images. */
void valgrind_tree_label(profrun_job *job, profrun_set *profile, const struct valgrind_tree *tree,
			 const struct valgrind_image *image);

#endif
