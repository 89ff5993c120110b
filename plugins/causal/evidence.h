/* Says why a causal profile gives no answer, and what limits one that does. */
#ifndef PLUGINS_CAUSAL_EVIDENCE_H
#define PLUGINS_CAUSAL_EVIDENCE_H

#include "plugins/causal/estimate.h"
#include "profrun/lane.h"

/* Whether more executions could not help. */
bool causal_is_hopeless(profrun_job *job, const struct causal_profile *profile);
/* `point` may be CAUSAL_NONE, with a zeroed estimate. */
enum profrun_state causal_check_evidence(profrun_job *job, const struct causal_profile *profile,
					 size_t point, const struct causal_estimate *estimate);

#endif
