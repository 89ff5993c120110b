/* When the runner may stop, by the very rules that will judge the stored records. Each function
 * takes the pairings of one workload, with its records as they now stand, and the workload's part
 * of the error rate. */
#ifndef CORE_COMPARE_STOPPING_H
#define CORE_COMPARE_STOPPING_H

#include "core/compare/pairing.h"

struct pairings {
	struct pairing *items;
	size_t count;
};

void pairings_free(struct pairings *pairings);
#define AUTO_PAIRINGS CLEANUP(pairings_free)

/* Whether more timed rounds would add no verdict. With no timed gate, wall time decides. */
bool stopping_timed_has_verdicts(struct pairings pairings, double error_rate);
/* The fewest timed rounds with which a look that has this share could fail the gate. */
int64_t stopping_timed_fewest(struct pairings pairings, double error_rate, double share);

/* Totals. Fewer than `fewest` could give no verdict, so those are due whatever the time. */
struct rounds_due {
	int64_t fewest, wanted;
};

/* Ask again once `wanted` are done, until it is no more than that. */
struct rounds_due stopping_lane_rounds(struct pairings pairings, const char *lane,
				       double error_rate, int64_t done);

#endif
