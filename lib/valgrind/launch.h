/* Starting a valgrind tool so that every process leaves a log and an output file of its own. */
#ifndef LIB_VALGRIND_LAUNCH_H
#define LIB_VALGRIND_LAUNCH_H

#include <profrun/lane.h>

/* Artifacts: the measured process's two files, and the folder of every other process's. */
#define VALGRIND_LOG "log"
#define VALGRIND_OUTPUT "output"
#define VALGRIND_FOLDER "processes"

/* Valgrind itself, with the debug information of the usual libraries, stays below this. */
#define VALGRIND_RSS_BYTES (192.0 * 1024 * 1024)

/* Options that the shared code reads: put them in the lane's table. */
#define VALGRIND_OPTIONS \
	{ "valgrind_args", PROFRUN_LIST, NULL, \
	  "more options for valgrind, such as --max-threads=1000" }, \
	{ \
		"log", PROFRUN_PATH, NULL, \
			"for analyze: valgrind's log of the same run, which shows whether it " \
			"crashed" \
	}

/* For a lane that calls valgrind_pad_environment. */
#define VALGRIND_KEEP_ENV_OPTION \
	{ \
		"keep_env", PROFRUN_BOOL, "no", \
			"do not pad the environment, though counts then vary with it" \
	}

/* Declares LANE.capture.txt, LANE.out and LANE.processes/, requires valgrind, and checks the option
 * valgrind_args. */
enum profrun_state valgrind_plan(profrun_job *job, const char *lane);

/* Makes counts the same under other variables. Call it before valgrind_begin_command. */
void valgrind_pad_environment(profrun_job *job);
/* A lane's wrapArgv adds the tool's own options between these two. The tool must take
 * --TOOL-out-file. It may be a path from valgrind's own folder of tools. */
void valgrind_begin_command(profrun_job *job, const char *tool);
void valgrind_end_command(profrun_job *job, const char *const *argv);
/* For a tool that cannot be told to write its figures at a fork or an exec. */
void valgrind_take_snapshots(profrun_job *job);
/* For an option that names one more file of each process: PID and EXTENSION in the folder. Free it.
 */
char *valgrind_path_pattern(profrun_job *job, const char *extension);

#endif
