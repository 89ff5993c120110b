/* Adds up the processes of a window, so that a page that they share counts once.
 *
 * The kernel says how many pages of a mapping were touched, but not which. So for the mappings of
 * one piece of memory, the pages touched by any process are no fewer than one process touched, and
 * no more than all touched or than exist. The figures are the upper bound; the two bounds meet when
 * nothing is shared, when one process does the touching, and when all of it is touched. */
#ifndef PLUGINS_WSS_SAMPLER_OVERLAP_H
#define PLUGINS_WSS_SAMPLER_OVERLAP_H

#include "plugins/wss/sampler/process.h"

/* In bytes. */
struct touched {
	int64_t by_kind[MEMORY_KINDS];
	int64_t doubtful[MEMORY_KINDS]; /* how much of that may have been counted twice */
	int64_t resident;
};

/* Shares add up only if they are of one moment. So an earlier reading of a process's anonymous
 * memory takes them from a later one, as far as its pages are still there. */
void overlap_update_shares(struct usage *earlier, const struct usage *later);

/* It sorts the mappings. */
struct touched overlap_sum(struct mapping_usage *mappings, size_t count);

#endif
