/* How much a lane slows its workload down. */
#ifndef CORE_RUN_PERTURBATION_H
#define CORE_RUN_PERTURBATION_H

#include "core/run/trial.h"

/* Starts zeroed. */
struct perturbation {
	double *log_ratios; /* of each pair */
	size_t pairs;
	struct execution_list controls;
	int64_t control_rows, control_parse_errors;
	bool control_failed;
};

/* Runs the workload as it is, apart from the timed executions. Gives its wall time, or NaN. */
double perturbation_run_control(struct perturbation *perturbation, struct trial *trial);
/* `capture` holds one round's executions. A pair in which either failed is passed over. */
void perturbation_add_pair(struct perturbation *perturbation, const struct record_capture *capture,
			   double control_ns);
/* Sets `perturbation` in the capture, if there is one, and frees what was gathered. */
void perturbation_finish(struct perturbation *perturbation, struct record *record,
			 struct record_capture *capture);

#endif
