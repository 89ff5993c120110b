/* Runs plan, wrapArgv or summarize. Only for a worker. */
#ifndef CORE_LANE_OPERATION_H
#define CORE_LANE_OPERATION_H

#include "core/lane/job.h"

struct operation_order {
	struct capture *capture;
	enum operation operation;
	const char *const *argv; /* for wrapArgv */
};

void operation_run(const struct operation_order *order);

#endif
