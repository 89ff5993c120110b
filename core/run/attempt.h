/* One execution of a workload, as it is or under a lane, without its hooks. For a server, that is
 * its whole life and its load. */
#ifndef CORE_RUN_ATTEMPT_H
#define CORE_RUN_ATTEMPT_H

#include "core/run/bench_rows.h"
#include "core/run/trial.h"

/* An execution during which profrun was stopped has wrong times, and is made again. Something that
 * keeps stopping it must not hold the run up for ever. */
enum { MOST_REPEATS_AFTER_PAUSE = 3 };

/* Starts zeroed, but for the first three. */
struct attempt {
	const struct wrapped_command *wrapped; /* NULL for the workload as it is */
	int64_t timeout_ns;
	struct survey *survey; /* or NULL */

	struct execution execution; /* of the command */
	struct bench_rows rows;
	struct record_execution entry; /* as it is stored; `failed` says how it went */
	bool paused, was_idle;

	/* Only for a server. */
	struct execution load;
	int64_t load_begin_ns, load_end_ns; /* CLOCK_MONOTONIC, or 0 */
	int64_t load_user_ns, load_system_ns; /* what the server used between those */
	const char *failed_step; /* "server", "ready" or "load"; NULL if all went well */
	char *failure, *failure_tail;
	bool timed_out;
};

/* False if it was interrupted. */
bool attempt_run(struct trial *trial, struct attempt *attempt);
void attempt_free(struct attempt *attempt);
#define AUTO_ATTEMPT CLEANUP(attempt_free)

/* Whose output is the workload's: the load's, or else the command's. */
struct execution *attempt_speaker(const struct trial *trial, struct attempt *attempt);
/* "the workload exited with status 3", "the server did not become ready ..." */
char *attempt_describe(const struct attempt *attempt) NEVER_NULL;
/* Makes a failed attempt the trial's failure, if it is the first. */
void attempt_fail(struct trial *trial, struct attempt *attempt, const char *step);
void attempt_keep_output(struct trial *trial, struct attempt *attempt);

#endif
