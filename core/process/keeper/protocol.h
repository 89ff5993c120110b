/* The keeper is the small process that spawns, times and reaps for the runner.
 *
 * It exists because ru_maxrss starts at the size of the process that forked, because a subreaper
 * sees every descendant however it detaches, and because it can still end them all when the runner
 * is killed: it does so as soon as its socket closes. The runner drains the output pipes, so a
 * flood never delays the reading of the clock.
 *
 * SIGTSTP makes it stop all its processes and its time limits, until SIGCONT. */
#ifndef CORE_PROCESS_KEEPER_PROTOCOL_H
#define CORE_PROCESS_KEEPER_PROTOCOL_H

#include <sched.h>
#include <stdbool.h>
#include <stdint.h>

enum { KEEPER_SOCKET_FD = 3, KEEPER_STDOUT_FD, KEEPER_STDERR_FD };
enum { KEEPER_PIPE_SIZE = 1 << 20 }; /* fewer waits for a workload that prints a lot */

enum keeper_order {
	KEEPER_RUN, /* answered by a reply */
	KEEPER_SWEEP, /* ends what earlier commands left running; answered by a reply */
	KEEPER_CANCEL, /* ends the running command, if any; a second one cuts the grace short */
	KEEPER_STOP, /* as if the running command's stop_after_ns had passed */
	KEEPER_TEMPORARY, /* one string follows: a file to remove when the keeper ends */
};

/* For KEEPER_RUN, NUL-ended strings follow: program, cwd, stdin, the arguments, the environment. */
struct keeper_request {
	enum keeper_order order;
	uint32_t strings_size, argument_count, variable_count;
	int64_t timeout_ns, stop_after_ns; /* 0 for none */
	int64_t grace_ns; /* from TERM or the stop signal to KILL */
	int stop_signal;
	bool keep_leftovers, no_aslr, pin;
	bool diagnose_timeout; /* asks for `was_idle` */
	cpu_set_t cpus;
};

enum launch_step { STEP_NONE, STEP_FORK, STEP_CWD, STEP_STDIN, STEP_PIN, STEP_ASLR, STEP_EXEC };

struct keeper_reply {
	int pid, wait_status;
	int64_t wall_ns; /* of the first process */
	int64_t user_ns, system_ns, max_rss_bytes; /* of all that anyone waited for, orphans too */
	int64_t switches; /* of those same processes */
	bool several_processes;
	bool timed_out, stopped, cancelled;
	bool was_idle; /* when it timed out, all its threads were waiting */
	bool paused; /* so its times are wrong */
	enum launch_step failed_step; /* with launch_errno, if the program never started */
	int launch_errno;
	int left_behind;
	char left_behind_name[16];
};

#endif
