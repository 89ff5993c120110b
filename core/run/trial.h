/* One variant of one workload while it runs, and the record that it fills in. */
#ifndef CORE_RUN_TRIAL_H
#define CORE_RUN_TRIAL_H

#include "core/lane/capture.h"
#include "core/run/bench_table.h"
#include "core/run/port.h"
#include "core/run/session.h"
#include "lib/base/clock.h"

/* From TERM to KILL. A server, or a lane's tool, has results to write first. */
#define GRACE_NS (2 * NS_PER_S)
#define LONG_GRACE_NS (10 * NS_PER_S)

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
	size_t plain_count; /* of plain executions that went well */
	uint32_t plain_checksum; /* of the first one's stdout */
	bool output_varies; /* from one of them to the next */
	double plain_switches, plain_busy_ns; /* their sums */
	/* The same in every trial of a group, so that a lane measures all variants in one way. */
	double group_switches_per_s; /* the lowest; 0 if one is unknown */
	bool group_has_several_processes, group_has_seccomp;

	struct spawner hooks;
	char *program; /* argv[0] on the workload's PATH, once it has been found */
	char *bench_path; /* PROFRUN_BENCH_JSONL */
	struct strlist environment; /* of a plain execution */
	bool asks_google; /* to write its results there */
	struct bench_table bench_table;
	size_t bench_bytes_kept;
	int64_t oom_kills;
	struct port port;
	bool server_began, server_has_seccomp;

	/* What looks at the processes have shown (whole_tree.h). */
	bool surveyed, usage_lost, others_hold_memory, memory_hidden;
	int64_t lost_cpu_ns; /* in one execution, as far as it was seen */
	int64_t used_cpu_ns; /* by all commands and hooks */
	int64_t workload_cpu_ns,
		background_cpu_ns; /* during executions; the latter by what hooks left */
};

char *trial_label(const struct workload *workload) NEVER_NULL;
bool trial_keeps_scratch(const struct workload *workload);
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

/* Each execution lies between these two. They and the two above are in trial_hooks.c. */
bool trial_prepare(struct trial *trial);
void trial_reset(struct trial *trial);
/* Before an execution's command is built: moves {port} to a free one, if it is not and may move. */
void trial_renew_port(struct trial *trial);

/* `wrapped` and `bench_path` may be NULL. */
void trial_build_environment(const struct trial *trial, const struct wrapped_command *wrapped,
			     const char *bench_path, struct strlist *environment);
/* Starts a command in the trial's folder, and waits for its end. Each is false if the run is
 * ending, and then marks the trial as interrupted. */
bool trial_start(struct trial *trial, struct spawner *spawner, struct spawn_request *request,
		 struct execution *execution);
bool trial_finish(struct trial *trial, struct spawner *spawner);

/* Each records the first failure. The first keeps that execution's output. */
void trial_fail(struct trial *trial, enum record_status status, const char *step,
		struct execution *execution);
void trial_fail_with(struct trial *trial, enum record_status status, const char *step,
		     const char *message, const char *output_tail);
void trial_keep_output(struct trial *trial, struct execution *execution);
/* The workload's own variable of that name, or NULL. */
const char *trial_getenv(const struct trial *trial, const char *name);
char *trial_find_program(const struct trial *trial, const char *name);
const char *trial_program(struct trial *trial); /* NULL if it is not on PATH */
/* The message of a processes_left_behind caveat. */
char *trial_describe_leftovers(const struct keeper_reply *figures) NEVER_NULL;

/* In trial_record.c. */
struct record *trial_new_record(const struct trial *trial, size_t position);
void trial_reduce(struct trial *trial); /* fills in `metrics` and `benchmarks` */
void trial_complete_record(struct trial *trial);
void trial_store_files(struct trial *trial);

#endif
