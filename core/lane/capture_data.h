/* What is known about a capture. A worker inherits a copy, and each change that it makes is a
 * message which capture_data_apply applies there at once, and in the runner when the operation
 * ends. */
#ifndef CORE_LANE_CAPTURE_DATA_H
#define CORE_LANE_CAPTURE_DATA_H

#include "core/lane/capture.h"
#include "core/lane/worker.h"
#include "core/record/summary.h"

struct artifact {
	char *name, *filename;
	char *path; /* absolute */
	unsigned flags;
	bool is_directory;
	bool is_input; /* bound to the user's file */
};

struct capture {
	struct capture_request request;
	char *directory; /* absolute */
	struct pairs options;

	enum profrun_state state;
	bool faulty;
	struct caveat_list caveats;
	struct pair tool;
	struct text log;
	struct error store_error;

	struct artifact *artifacts;
	size_t artifact_count;
	bool untimed, load_only;
	int64_t repeat_ns;

	bool prepared, done;
	struct wrapped_command command; /* while wrapArgv builds it */
	size_t command_count;
	int64_t first_command_ns;
	struct strlist argv; /* of the first command */
	struct execution_list executions;
	struct pairs *execution_facts;
	size_t execution_count;

	struct number_map metrics;
	bool summary_stored;
};

enum capture_change {
	CHANGE_CAVEAT, /* kind, message */
	CHANGE_FAILURE, /* kind, message, state */
	CHANGE_TOOL, /* name, version */
	CHANGE_ARTIFACT, /* name, file name, flags */
	CHANGE_UNTIMED,
	CHANGE_LOAD_ONLY,
	CHANGE_REPEAT, /* ns */
	CHANGE_ARG, /* the word as the value */
	CHANGE_ENV, /* name, value */
	CHANGE_ENV_CLEAR,
	CHANGE_DONE,
	CHANGE_METRIC, /* name, the bits of a double */
	CHANGE_SUMMARY_STORED,
	CHANGE_STORE_ERROR, /* the message as the value */
};

void capture_data_apply(struct capture *capture, const struct worker_message *message);
/* Sets a failing state and puts its reason first. A second failure only adds its caveat. */
void capture_data_fail(struct capture *capture, enum profrun_state state, const char *kind,
		       const char *message);
bool capture_data_has_caveat(const struct capture *capture, const char *kind, const char *message);

const struct artifact *capture_data_artifact(const struct capture *capture, const char *name);
const char *capture_data_fact(const struct capture *capture, const char *key); /* the latest */
/* The core's own file LANE.SUFFIX: absolute, and relative to the run's folder. */
char *capture_data_path(const struct capture *capture, const char *suffix) NEVER_NULL;
char *capture_data_relative_path(const struct capture *capture, const char *suffix) NEVER_NULL;

enum capture_state capture_data_stored_state(const struct capture *capture);
/* Gives the summary its lane, state and caveats, and writes it as LANE.summary.json. */
bool capture_data_store_summary(const struct capture *capture, struct lane_summary *summary,
				struct error *error);

#endif
