/* What is known about a capture. A worker inherits a copy, and each change that it makes is a
 * message which ledger_apply applies there at once, and in the runner when the operation ends. */
#ifndef CORE_LANE_LEDGER_H
#define CORE_LANE_LEDGER_H

#include "core/lane/capture.h"
#include "core/lane/worker.h"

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
	struct pairs caveats; /* kind and message; a kind may repeat */
	struct pair tool;
	struct text log;
	struct error store_error;

	struct artifact *artifacts;
	size_t artifact_count;
	bool untimed;
	int64_t repeat_ns;

	bool prepared, done;
	struct wrapped_command command; /* while wrapArgv builds it */
	size_t command_count;
	int64_t first_command_ns;
	json_object *argv, *executions;
	struct pairs *execution_facts;
	size_t execution_count;

	json_object *metrics;
	bool summary_stored;
};

enum ledger_tag {
	LEDGER_CAVEAT, /* kind, message */
	LEDGER_FAILURE, /* kind, message, state */
	LEDGER_TOOL, /* name, version */
	LEDGER_ARTIFACT, /* name, file name, flags */
	LEDGER_UNTIMED,
	LEDGER_REPEAT, /* ns */
	LEDGER_ARG, /* the word as the value */
	LEDGER_ENV, /* name, value */
	LEDGER_ENV_CLEAR,
	LEDGER_DONE,
	LEDGER_METRIC, /* name, the bits of a double */
	LEDGER_SUMMARY_STORED,
	LEDGER_STORE_ERROR, /* the message as the value */
};

void ledger_apply(struct capture *capture, const struct worker_message *message);
/* Sets a failing state and puts its reason first. A second failure only adds its caveat. */
void ledger_fail(struct capture *capture, enum profrun_state state, const char *kind,
		 const char *message);
bool ledger_has_caveat(const struct capture *capture, const char *kind, const char *message);

const struct artifact *ledger_artifact(const struct capture *capture, const char *name);
const char *ledger_execution_fact(const struct capture *capture, const char *key); /* the latest */
/* The core's own file LANE.SUFFIX: absolute, and relative to the run's folder. */
char *ledger_path(const struct capture *capture, const char *suffix) NEVER_NULL;
char *ledger_relative_path(const struct capture *capture, const char *suffix) NEVER_NULL;

const char *ledger_state_name(const struct capture *capture);
json_object *ledger_caveats(const struct capture *capture);
/* LANE.summary.json with no results in it. */
json_object *ledger_summary(const struct capture *capture);
bool ledger_store_summary(const struct capture *capture, json_object *summary, struct error *error);

#endif
