/* DHAT's figures by stack: the profile, and the tables of blocks that look wasted. */
#ifndef PLUGINS_DHAT_SITES_H
#define PLUGINS_DHAT_SITES_H

#include "lib/valgrind/tree.h"
#include "plugins/dhat/reader.h"

/* `files` has one for each image of the tree. `columns` name the first figures of each site. */
void dhat_write_profile(profrun_job *job, const struct valgrind_tree *tree,
			const struct dhat_file *files, const char *name,
			const struct profrun_column *columns);
void dhat_write_waste_tables(profrun_job *job, const struct valgrind_tree *tree,
			     const struct dhat_file *files);

#endif
