/* The functions whose own cost moved most between two stack profiles. */
#ifndef CORE_COMPARE_MOVERS_H
#define CORE_COMPARE_MOVERS_H

#include "core/record/comparison.h"
#include "core/record/profile.h"

struct movers_request {
	const struct profile *profiles[2]; /* the baseline's and the candidate's */
	const char *lane, *column; /* both profiles have the column */
	double least; /* a smaller move is left out */
	bool are_waits; /* each is told with the first of the user's own functions that led to it */
};

/* The largest first. Those of a sampled profile are only the ones that chance does not explain. */
struct changes movers_find(const struct movers_request *request);

/* The column's number, or column_count. */
size_t movers_find_column(const struct profile *profile, const char *name);
/* A function's name without what differs from one build to the next. */
char *movers_stable_name(const char *function) NEVER_NULL;

#endif
