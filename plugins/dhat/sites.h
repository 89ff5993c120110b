/* DHAT's figures by stack: the profile, and the tables of blocks that look wasted. */
#ifndef PLUGINS_DHAT_SITES_H
#define PLUGINS_DHAT_SITES_H

#include "plugins/dhat/reader.h"

/* `columns` name the first figures of each site, in their order. */
void dhat_write_profile(profrun_job *job, const struct dhat_file *file, const char *name,
			const struct profrun_column *columns);
void dhat_write_waste_tables(profrun_job *job, const struct dhat_file *file);

#endif
