/* What became of one budget. A record holds its own, and a comparison repeats them. */
#ifndef CORE_RECORD_BUDGET_H
#define CORE_RECORD_BUDGET_H

#include "core/record/value.h"
#include "lib/base/json.h"

struct budget_result {
	char *metric; /* as the catalog names it */
	char *benchmark; /* the workload's own row that has the figure, or NULL */
	char *unit;
	double limit;
	double value; /* NaN if it was not measured */
	bool at_least; /* the limit is a floor, and not a ceiling */
	bool broken;
	/* Set if the value can show neither that it is kept nor that it is broken: "partial" or
	 * "upper_bound". */
	char *reason;
	unknown_keys *unknown;
};

/* Starts zeroed. */
struct budget_results {
	struct budget_result *items;
	size_t count;
};

extern const struct codec budget_codec;

struct budget_result budget_result_copy(const struct budget_result *budget);
void budget_result_free(struct budget_result *budget);

struct budget_result budget_result_from_json(const json_object *object);
/* Adds its members to `object`, and gives that. */
json_object *budget_result_to_json(const struct budget_result *budget, json_object *object);

#endif
