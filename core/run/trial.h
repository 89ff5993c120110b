/* One variant of one workload while it runs, and the record that it fills in. */
#ifndef CORE_RUN_TRIAL_H
#define CORE_RUN_TRIAL_H

#include "core/lane/capture.h"
#include "core/run/bench_rows.h"
#include "core/run/session.h"

struct trial {
	struct session *session;
	const struct workload *workload;
	struct launch launch;
	struct record
		*record; /* its status is that of the first failure, unless an interrupt came */
	char *label;
	char *artifact_root, *directory; /* relative to the run's folder, and absolute */
	char *scratch;

	bool began; /* so cleanup is due */
	bool halted; /* by a timeout, a failed hook or an interrupt: nothing more runs but cleanup
		      */
	struct execution kept; /* whose output is stored */
	bool kept_failure;
	bool worked_under_a_lane;
	bool output_varies; /* from one plain execution's stdout to the next */

	struct spawner hooks;
	char *program; /* argv[0] on the workload's PATH, once it has been found */
	char *bench_path; /* PROFRUN_BENCH_JSONL */
	struct strlist environment; /* of a plain execution */
	struct bench_table bench_table;
	size_t bench_bytes_kept;
	int64_t oom_kills;
	struct json_object *paired; /* the record, as a pairing reads it */
};

char *trial_label(const struct workload *workload) NEVER_NULL;
char *trial_scratch_path(const char *run_directory, const struct workload *workload) NEVER_NULL;

void trial_begin(struct trial *trial, struct session *session, const struct workload *workload,
		 size_t position);
void trial_make_bench_file(struct trial *trial); /* again in a forked runner, to have its own */
void trial_free(struct trial *trial);
void trial_announce(const struct trial *trial, const char *step, double done);

/* These mark the trial as interrupted when the run is ending. */
bool trial_can_run(struct trial *trial);
bool trial_can_time(struct trial *trial); /* and nothing has failed */

void trial_set_up(struct trial *trial);
void trial_clean_up(struct trial *trial);

enum plain_kind { PLAIN_WARMUP, PLAIN_TIMED };
/* Runs the workload as it is, between prepare and reset, and adds it to the record. */
void trial_run_plain(struct trial *trial, enum plain_kind kind);

/* For other executions, such as a lane's: trial_prepare, trial_execute, trial_reset. */
bool trial_prepare(struct trial *trial);
/* `wrapped` is NULL for the workload as it is. False if it was interrupted. `rows` is always set.
 */
bool trial_execute(struct trial *trial, const struct wrapped_command *wrapped, int64_t timeout_ns,
		   struct execution *execution, struct bench_rows *rows);
void trial_reset(struct trial *trial);
bool trial_went_as_expected(const struct trial *trial, const struct execution *execution);
/* Records the first failure, and keeps that execution's output. */
void trial_fail(struct trial *trial, enum record_status status, const char *step,
		struct execution *execution);
void trial_keep_output(struct trial *trial, struct execution *execution);
/* The workload's own variable of that name, or NULL. */
const char *trial_getenv(const struct trial *trial, const char *name);
const char *trial_program(struct trial *trial); /* NULL if it is not on PATH */
/* The message of a processes_left_behind caveat. */
char *trial_describe_leftovers(const struct keeper_reply *figures) NEVER_NULL;

/* In trial_record.c. */
struct record *trial_new_record(const struct trial *trial, size_t position);
void trial_reduce(struct trial *trial); /* fills in `metrics` and `benchmarks` */
void trial_complete_record(struct trial *trial);
void trial_store_files(struct trial *trial);

#endif
