/* The runner's side of a keeper (keeper/protocol.h): runs one command at a time, to its end. */
#ifndef CORE_PROCESS_SPAWNER_H
#define CORE_PROCESS_SPAWNER_H

#include "core/process/keeper/protocol.h"
#include "core/process/output.h"
#include "lib/base/json.h"

struct spawn_request {
	const char *program; /* a path; NULL if argv[0] was not found */
	const char *const *argv, *const *envp;
	const char *cwd, *stdin_path;
	struct keeper_request limits; /* its times, signal and switches */
	bool show_output;
	bool outlives_interrupt; /* only a further interrupt ends it */
	void (*tick)(void); /* if set, called a few times a second */
};

struct execution {
	struct keeper_reply figures;
	int exit_code; /* -1 after a signal */
	int signal; /* or 0 */
	char *launch_error; /* why the program never started, or NULL */
	struct output out, err;
};

void execution_free(struct execution *execution);
#define AUTO_EXECUTION CLEANUP(execution_free)
json_object *execution_to_json(const struct execution *execution);
/* "exited with status 3", "was killed by SIGSEGV", ... */
char *execution_describe(const struct execution *execution) NEVER_NULL;

/* Starts zeroed; its keeper starts with the first command. It must not move after that. */
struct spawner {
	int pid, socket, out, err;
	struct spawner *next;
};

/* False only if the keeper itself failed. */
bool spawner_run(struct spawner *spawner, const struct spawn_request *request,
		 struct execution *execution, struct error *error);
/* Ends the keeper and whatever its commands left running, which the reply counts. */
struct keeper_reply spawner_close(struct spawner *spawner);
/* Waits up to that long, dropping what hooks' servers write meanwhile. */
void spawner_idle(int milliseconds);
/* For a forked child: lets go of the parent's keepers without ending them. */
void spawner_forget_all(void);

#endif
