/* Runs commands, and leaves no process behind.
 *
 * A spawner is the runner's side of one keeper (keeper/protocol.h), and runs one command at a time.
 * Several may run at once, as a server and its load do. There are no threads: whoever waits, for
 * whichever command, drains the output of them all and passes interrupts on to them all. */
#ifndef CORE_PROCESS_SPAWNER_H
#define CORE_PROCESS_SPAWNER_H

#include "core/process/keeper/protocol.h"
#include "core/process/keepers.h"
#include "core/process/output.h"
#include "core/process/survey.h"
#include "core/record/execution.h"

struct spawn_request {
	const char *program; /* a path; NULL if argv[0] was not found */
	const char *const *argv, *const *envp;
	const char *cwd, *stdin_path;
	struct keeper_request limits; /* its times, signal and switches */
	bool show_output;
	bool outlives_interrupt; /* only a further interrupt ends it */
	void (*tick)(void); /* if set, called a few times a second */
	struct survey *survey; /* if set, it looks at the processes while they run */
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
/* Fills in an entry that has no figures yet. */
void execution_to_record(const struct execution *execution, struct record_execution *entry);
/* "exited with status 3", "was killed by SIGSEGV", ... */
char *execution_describe(const struct execution *execution) NEVER_NULL;

/* Starts zeroed; its keeper starts with the first command. It must not move after that. */
struct spawner {
	struct keeper keeper; /* first, so that the list of keepers leads to their spawners */
	const struct spawn_request *request; /* these two are NULL between commands */
	struct execution *execution;
	int interrupts_seen, pauses_seen;
	bool answered, hung_up;
};

/* Each is false only if the keeper itself failed. spawner_run is the other two in one. The request
 * and the execution must last until the finish, which waits for the command's end. */
bool spawner_run(struct spawner *spawner, const struct spawn_request *request,
		 struct execution *execution, struct error *error);
bool spawner_start(struct spawner *spawner, const struct spawn_request *request,
		   struct execution *execution, struct error *error);
bool spawner_finish(struct spawner *spawner, struct error *error);
bool spawner_is_running(const struct spawner *spawner); /* as the last wait found it */
void spawner_stop(const struct spawner *spawner); /* with the request's stop signal */
void spawner_cancel(const struct spawner *spawner);
/* The file goes when the keeper ends, even if this process is killed. Only between commands. */
bool spawner_add_temporary(struct spawner *spawner, const char *path, struct error *error);
/* Ends the keeper and whatever its commands left running, which the reply counts. */
struct keeper_reply spawner_close(struct spawner *spawner);
/* Waits up to that long for any command to write or to end. */
void spawner_wait(int milliseconds);
/* Does that until the time has passed, or this spawner's command has ended. */
void spawner_wait_for(const struct spawner *spawner, int64_t ns);
/* For a forked child: lets go of the parent's keepers without ending them. */
void spawner_forget_all(void);

#endif
