/* One use of one lane on one workload: plan, a wrapArgv before each execution, then summarize.
 *
 * A lane is a stranger's code, so the runner never loads it. Each operation runs in a forked worker
 * (worker.h, operation.h), where the lane's host calls (host_calls.h) become messages that change
 * the capture (capture_data.h). The runner applies them only if the operation returned, so a lane
 * that crashes or hangs leaves nothing half done. A fault in the lane never fails a call here: it
 * becomes the capture's state, with the reason as the first caveat.
 *
 * Results are written by the worker that summarized (results.h); only the metrics come back. */
#ifndef CORE_LANE_CAPTURE_H
#define CORE_LANE_CAPTURE_H

#include "core/lane/registry.h"
#include "core/record/capture.h"

/* With this fact, the capture watches a running process, and calls attachArgv for its command. */
#define FACT_ATTACH_PID "attach_pid"

/* Borrowed, and must outlive the capture. */
struct capture_request {
	const struct lane *lane;
	const struct pairs *options;
	const char *run_directory; /* absolute */
	const char *artifact_root; /* relative to it */
	const char *input; /* offline: the user's file; NULL for a live capture */
	const struct pairs
		*facts; /* of the job, as lane.h lists them, but for "offline" and "executions" */
	int64_t workload_timeout_ns; /* 0 for none */
	bool dry_run; /* nothing is written to the run's folder, which need not exist */
	/* If set, asked about ten times a second while a worker runs; true ends the worker. */
	bool (*cancelled)(void);
};

struct wrapped_command {
	struct strlist argv;
	struct pairs env; /* to add; LD_PRELOAD is among them, built on the fact "env.LD_PRELOAD" */
	bool clear_env;
};

struct capture;

/* Runs plan. Writes nothing, so it also serves to check options and the host. */
struct capture *capture_new(const struct capture_request *request);
void capture_free(struct capture *capture); /* accepts NULL */

enum profrun_state capture_state(const struct capture *capture);
const char *capture_reason(const struct capture *capture); /* the first caveat's message, or NULL */
const char *capture_reason_kind(const struct capture *capture);
/* Whether the state comes from a crash, a hang or the like, and not from the lane's own word. */
bool capture_is_faulty(const struct capture *capture);
/* The absolute path of the first REPORT artifact that was written, or NULL. */
const char *capture_report_path(const struct capture *capture);
/* Adds the folders that a wrapped command expects: the artifact root, and directory artifacts. */
void capture_directories(const struct capture *capture, struct strlist *absolute_paths);
/* The tool that the lane named, and its version: each NULL if unknown. */
struct pair capture_tool(const struct capture *capture);
bool capture_is_untimed(const struct capture *capture);
bool capture_is_load_only(const struct capture *capture);
/* The limit on each wrapped execution: the option `timeout`, else 100 times the workload's. */
int64_t capture_timeout_ns(const struct capture *capture);

/* Runs wrapArgv. False when no further execution is due. The first call makes the folders. */
bool capture_next(struct capture *capture, const char *const *argv,
		  struct wrapped_command *command);
void wrapped_command_free(struct wrapped_command *command);
/* Reports the execution of that command: its facts as lane.h lists them, and its entry for the
 * record, which is copied. */
void capture_add_execution(struct capture *capture, const struct pairs *facts,
			   const struct record_execution *execution);
/* A caveat from the core, such as workload_failed. */
void capture_caveat(struct capture *capture, const char *kind, const char *message);
/* Makes the state tool_failed with this reason first; summarize will not run. */
void capture_fail(struct capture *capture, const char *kind, const char *message);

/* Runs summarize if the state allows, writes LANE.summary.json whatever the state, and gives the
 * record's capture object, without `perturbation`. NULL only if files could not be stored. */
struct record_capture *capture_result(struct capture *capture, struct error *error);

#endif
