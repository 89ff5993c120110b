/* Chooses the rows of a recording that belong to the region. */
#ifndef PLUGINS_WSS_REGION_H
#define PLUGINS_WSS_REGION_H

#include "plugins/wss/recording.h"
#include "plugins/wss/source.h"

/* Indexes into the recording. Starts zeroed. */
struct region {
	size_t *rows, row_count;
	size_t *passes, pass_count; /* those of its footprints that the file has */

	/* For NOP_SYNC blocks. */
	size_t trimmed_rows;
	bool could_not_trim, is_repeated, reaches_set_up;
	bool is_unended; /* for marks */
};

/* Every row but the first, which is empty, and the last, which is cut short. */
void region_of_whole_run(struct region *region, const struct recording *recording);
/* False if the program left no marks. */
bool region_of_marks(struct region *region, const struct recording *recording);
/* A marker that no sample hit is an error. */
bool region_of_blocks(struct region *region, const struct recording *recording,
		      const struct source *source, bool trim, struct error *error);
void region_free(struct region *region);
#define AUTO_REGION CLEANUP(region_free)

#endif
