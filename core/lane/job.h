/* One operation of a lane, inside its worker: the host's side of profrun_job. A worker never
 * frees what it built, since it ends with the operation. */
#ifndef CORE_LANE_JOB_H
#define CORE_LANE_JOB_H

#include "core/lane/capture_data.h"
#include "lib/base/intern.h"

enum operation { OPERATION_PLAN, OPERATION_WRAP, OPERATION_SUMMARIZE };

struct job {
	profrun_job calls; /* first, so that the lane's pointer is the job's */
	struct capture *capture;
	enum operation operation;
	struct pair last_caveat;
	size_t caveat_count;
	struct pair missing_tool; /* the first, and the message about it */
	struct strlist preloads; /* the last one goes first */
	struct frames *frames;
	struct results *results;
	struct mapping_list *maps; /* each file that locate has read */
	size_t maps_count;
	struct intern maps_numbers;
};

const char *operation_name(enum operation operation);

#define MISUSE(...) worker_quit(WORKER_MISUSED, __VA_ARGS__)

/* The job, once `call` is known to be allowed in the operation that is running. */
struct job *job_during(profrun_job *calls, enum operation operation, const char *call);
/* Ends the worker if a text is NULL or empty. */
void job_need(const char *text, const char *call, const char *what);
/* Changes the capture, here and in the runner. */
void job_record(struct job *job, enum capture_change tag, const char *name, const char *value,
		int64_t number);

#endif
