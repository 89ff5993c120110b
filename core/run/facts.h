/* What the core tells a lane, under the keys that lane.h lists. */
#ifndef CORE_RUN_FACTS_H
#define CORE_RUN_FACTS_H

#include "core/run/attempt.h"

/* `program` may be NULL. */
void facts_of_launch(struct pairs *facts, const struct workload *workload,
		     const struct launch *launch, const char *program, uint64_t seed);
void facts_of_trial(struct pairs *facts, struct trial *trial);
void facts_of_execution(struct pairs *facts, const struct execution *execution, bool as_expected,
			const struct bench_rows *rows);
void facts_of_attempt(struct pairs *facts, const struct attempt *attempt);

#endif
