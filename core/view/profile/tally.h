/* Sums values by a pair of numbers, such as a function and one of its callers. Starts zeroed. */
#ifndef CORE_VIEW_PROFILE_TALLY_H
#define CORE_VIEW_PROFILE_TALLY_H

#include <stdint.h>

#include "lib/base/alloc.h"

struct tally {
	struct tally_entry {
		size_t key, part;
		int64_t value;
	} * items;
	size_t count;
};

void tally_add(struct tally *tally, size_t key, size_t part, int64_t value);
/* Leaves one entry for each key, the heaviest first, with its sum and its heaviest part. */
void tally_sum_by_key(struct tally *tally);
/* Leaves one entry for each key: its heaviest part, with that part's sum. */
void tally_keep_heaviest_parts(struct tally *tally);
void tally_free(struct tally *tally);
#define AUTO_TALLY CLEANUP(tally_free)

#endif
