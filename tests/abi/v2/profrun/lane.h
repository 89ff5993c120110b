/* <profrun/lane.h>: all that a lane plugin needs. There is nothing to link.
 * SPDX-License-Identifier: MIT
 *
 * Live run:  plan, wrapArgv, [the core runs the command], summarize.
 * Offline:   plan, summarize, with the first INPUT artifact bound to the user's file.
 *
 * Each operation runs in a fresh, time-limited worker process, so globals do not carry over: only
 * options and artifacts do. The host copies what it is given; what it returns lives until the
 * operation ends. Host calls do not fail: on misuse they end the worker and name the mistake. Call
 * them from one thread. A lane's stdout and stderr go to its log.
 *
 * Compatibility: a core loads any lane whose abi is at most its own. Enums, profrun_job and
 * profrun_lane grow only at the end, and zero always means "as before". Other structs travel in
 * arrays and never change. */
#ifndef PROFRUN_LANE_H
#define PROFRUN_LANE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PROFRUN_ABI 2
#define PROFRUN_PRINTF(n) __attribute__((format(printf, n, (n) + 1)))

/* OK is stored as summary_written. BAD_OPTION from plan stops the run before it starts. A crash or
 * a hang is stored as tool_failed. With any other state than OK, the last caveat that the operation
 * recorded is the reason, and is stored first. */
enum profrun_state {
	PROFRUN_OK,
	PROFRUN_BAD_OPTION,
	PROFRUN_TOOL_MISSING,
	PROFRUN_TOOL_FAILED,
	PROFRUN_EVIDENCE_INVALID
};

enum profrun_type {
	PROFRUN_STRING,
	PROFRUN_BOOL,
	PROFRUN_INT,
	PROFRUN_SIZE,
	PROFRUN_DURATION,
	PROFRUN_CHOICE,
	PROFRUN_PATH, /* reaches the lane as an absolute path */
	PROFRUN_REAL,
	PROFRUN_LIST /* read as one string, an item a line */
};

/* How `profrun compare` reads a change: one direction, and any of the flags after them. */
enum profrun_better {
	PROFRUN_NEUTRAL, /* never fails a comparison */
	PROFRUN_LOWER,
	PROFRUN_HIGHER,
	/* Known to repeat from run to run, so one execution is enough for a verdict, also against
	 * a stored run. Never for a count that threads or racing processes may change. */
	PROFRUN_EXACT = 1 << 8,
	/* In the default gate, even where this execution could not call it EXACT, which implies
	 * it. The core then runs as many pairs as a verdict needs. */
	PROFRUN_GATED = 1 << 9,
	/* The tool saw only part of the workload. It gets no verdict, and cannot pass a gate. */
	PROFRUN_PARTIAL = 1 << 10,
	/* The true value is at most this. It gets no verdict. */
	PROFRUN_UPPER_BOUND = 1 << 11
};

enum profrun_artifact_flag {
	PROFRUN_REQUIRED = 1 << 0, /* if absent: tool_failed, and no summarize */
	PROFRUN_INPUT = 1 << 1, /* `profrun analyze` may bind it; read only when it does */
	PROFRUN_REPORT = 1 << 2, /* written by summarize; `profrun analyze` prints the first */
	PROFRUN_TEMPORARY = 1 << 3 /* removed once summarize has ended */
};

/* The core checks the catalog and the command line against these before plan. */
struct profrun_option {
	const char *name; /* lower case with '_'; users may also type '-' */
	enum profrun_type type;
	const char *fallback; /* as a user would type it; NULL leaves it unset */
	const char *help;
	const char *allowed; /* "a|b" for CHOICE, "1..64" or "1.." for numbers, or NULL */
};

/* Units "bytes", "ns", "count" and "ratio" (a fraction, shown in percent) are scaled for display;
 * others are shown as written. A NULL unit makes a text column. A NULL name ends the array.
 * A profile with a column named "samples" is taken as sampled: its differences get intervals. */
struct profrun_column {
	const char *name, *unit;
	uint32_t better;
};

/* A NaN number is unknown. A non-zero `whole` is used in its place, exactly. */
struct profrun_cell {
	const char *text;
	double number;
	uint64_t whole;
};

/* Give a function name, or a module path and an offset into that file for the core to symbolise.
 * Point callers inside the call: the return address minus 1. With a build_id (in hex), a file that
 * has since been replaced is not used for names. */
struct profrun_frame {
	const char *function, *file, *module, *build_id;
	uint64_t offset;
	uint32_t line, flags;
};

enum profrun_frame_flag {
	PROFRUN_INLINED = 1 << 0, /* inlined into the next frame */
	PROFRUN_TRUNCATED = 1 << 1 /* on the outermost frame: its callers were cut off */
};

/* A row of a timeline. Rows are grouped by process and thread. */
struct profrun_track {
	uint32_t pid, tid; /* a tid of 0 is the process as a whole, and a pid of 0 the workload */
	const char *process, *thread; /* their names, or NULL */
	const char *name; /* NULL for the thread's own row; else a further one, such as "state" */
	const char *unit; /* makes it a counter, which needs a name; else NULL */
};

enum profrun_program_flag {
	PROFRUN_STATIC = 1 << 0, /* it has no dynamic loader, so nothing can be preloaded */
	PROFRUN_LAUNCHER = 1 << 1, /* a shell, a program such as env, or a script for either */
	PROFRUN_FOREIGN = 1 << 2 /* it cannot load this host's libraries: 32-bit, or another libc */
};

typedef struct profrun_job profrun_job;
typedef struct profrun_set profrun_set; /* a table, series, profile or timeline */

struct profrun_job {
	/* Any operation. An unset option reads as NULL, or as 0. */
	const char *(*option)(profrun_job *, const char *name);
	int64_t (*number)(profrun_job *, const char *name); /* a count, bytes, ns, or 0 and 1 */
	double (*real)(profrun_job *, const char *name);
	const char *(*path)(profrun_job *, const char *artifact); /* absolute */
	/* Looks beside the lane, in profrun's libexec, then on PATH. NULL if absent. */
	const char *(*find)(profrun_job *, const char *file);
	/* What the core knows, as text. NULL if unknown; a flag is "1" when set and else NULL.
	 *   the job:    "offline", "executions" (so far), "seed", "scope", "cwd", "env.NAME",
	 *     "stop_signal" (its number, if profrun will stop the workload)
	 *   its program: "program" (the path), "static_binary", "setuid_binary", "foreign_binary"
	 *     (why it cannot load this host's libraries, as in "is a 32-bit program")
	 *   the latest execution, or an earlier one as "execution.N.KEY", counting from 0:
	 *     "pid", "exit_code", "signal", "timed_out", "stopped" (by stop_after), "failed" (it
	 *     did not end as the catalog expects), "wall_ns", "user_ns", "system_ns",
	 *     "max_rss_bytes", "left_behind", "stderr_path", "workload.allocated_bytes"
	 *   the unprofiled executions' medians: "plain.wall_ns", "plain.max_rss_bytes"
	 *   those executions, the same for every variant: "plain.several_processes" and, for a
	 *     server under a filter, "plain.seccomp" (flags, set if any variant had them), and
	 *     "plain.switches_per_s" (context switches for each second of wall time or, if that is
	 *     more, of CPU time; the lowest variant's)
	 *   a server: "load" (a flag). An execution's "wall_ns" is then the load's, its CPU times
	 *     are the server's during it, and "load_begin_ns" and "load_end_ns" bound the load in
	 *     CLOCK_MONOTONIC. For a supervisor, "load_window_path" names a file of the same two as
	 *     native int64_t, each 0 until it happens. It is there while the command runs; read,
	 *     map or watch it. The stop signal comes at least 20 ms after the second is written. */
	const char *(*fact)(profrun_job *, const char *key);
	/* Names a frame now, innermost inlined function first, for a lane's own tables and reports.
	 * Fills up to `capacity` frames and returns how many: at least 1, with `function` set. */
	size_t (*resolve)(profrun_job *, const struct profrun_frame *frame,
			  struct profrun_frame *named, size_t capacity);
	/* Records a limit on the evidence, or the reason for a failing state. `kind` is a stable
	 * snake_case word; the message says what happened and what to do about it. */
	void (*caveat)(profrun_job *, const char *kind, const char *fmt, ...) PROFRUN_PRINTF(3);
	/* Names the tool behind the evidence in the record. `version` may be NULL. */
	void (*tool)(profrun_job *, const char *name, const char *version);

	/* plan. The first artifact is the record's capture_path. Start file names with the lane's
	 * name. One that ends in '/' is a directory, made by the core. */
	void (*artifact)(profrun_job *, const char *name, const char *filename, unsigned flags);
	/* A tool that live runs need; without it the state is tool_missing. */
	void (*require)(profrun_job *, const char *tool, const char *remedy);
	/* No figure depends on timing, so the lane may run beside others. */
	void (*untimed)(profrun_job *);
	/* Asks for executions until `ns` have passed, one fails, or wrapArgv calls done. wrapArgv
	 * is called before each and may read what the earlier ones wrote; summarize is called once.
	 */
	void (*repeat)(profrun_job *, int64_t ns);

	/* wrapArgv builds the whole command. Each arg is one word; no shell is involved. env and
	 * preload reach the whole command. A supervisor must exit as the workload did. It need not
	 * forward signals: the core sends them to every process, so it should outlive them. */
	void (*args)(profrun_job *, const char *const *words); /* ends at NULL */
	void (*arg)(profrun_job *, const char *fmt, ...) PROFRUN_PRINTF(2);
	void (*env)(profrun_job *, const char *name, const char *fmt, ...) PROFRUN_PRINTF(3);
	void (*env_clear)(profrun_job *); /* keeps PATH and the catalog's variables */
	/* The command built in this call is the last; if it has no words, nothing more runs. */
	void (*done)(profrun_job *);
	/* Puts a library first in LD_PRELOAD. Its path may hold spaces and colons. ASAN_OPTIONS is
	 * set so that a sanitized program accepts it. */
	void (*preload)(profrun_job *, const char *library);

	/* summarize. Views, compare and exporters know only these shapes. A NaN is left out. */
	void (*metric)(profrun_job *, const char *name, double value, const char *unit,
		       uint32_t better);
	void (*interval)(profrun_job *, const char *metric, double low, double high);
	profrun_set *(*table)(profrun_job *, const char *name,
			      const struct profrun_column *columns);
	void (*row)(profrun_set *, const struct profrun_cell *cells, size_t n);
	profrun_set *(*series)(profrun_job *, const char *name, const char *x_unit,
			       const char *y_unit);
	/* low and high bound y; NaN where there is no interval. */
	void (*point)(profrun_set *, const char *curve, double x, double y, double low,
		      double high);
	profrun_set *(*profile)(profrun_job *, const char *name,
				const struct profrun_column *values);
	/* Tags the samples that follow, as with "thread" or "process". A NULL value removes it. */
	void (*label)(profrun_set *, const char *key, const char *value);
	/* Leaf first, one self value per column. Equal stacks are summed. */
	void (*sample)(profrun_set *, const struct profrun_frame *stack, size_t depth,
		       const int64_t *values, size_t n);
	/* Puts a metric, table or profile in the terminal summary. Without any such call, it shows
	 * the first four metrics, and the first profile or else the first table. */
	void (*headline)(profrun_job *, const char *name);
	/* Titles a series' axes. Without it, or for a NULL, x is named by its unit ("ns" as time)
	 * and y by the series. */
	void (*axes)(profrun_set *, const char *x_name, const char *y_name);

	/* The calls from here on came with ABI 2. */

	/* plan. Under a `load`, the figures leave out the server's start-up and shutdown. Without
	 * this call, a caveat says that they include them. */
	void (*load_only)(profrun_job *);

	/* Any operation. Names the innermost frame of the user's own code, passing over the
	 * allocator, libc, and the standard libraries of C++ and Rust, inlined or not. Gives its
	 * index in `stack`. If no frame is the user's, it names the leaf and gives 0. */
	size_t (*own_frame)(profrun_job *, const struct profrun_frame *stack, size_t depth,
			    struct profrun_frame *named);
	/* The profrun_program_flag bits of any program, such as a child's, by its path. */
	unsigned (*inspect)(profrun_job *, const char *program);
	/* Turns an address into a frame's module and offset, by a saved copy of its process's
	 * /proc/PID/maps. Gives 0, and a frame that shows as unknown, if no module is there. */
	int (*locate)(profrun_job *, const char *maps_path, uint64_t address,
		      struct profrun_frame *frame);

	/* summarize: timelines. Times are ns of CLOCK_MONOTONIC, and events may come in any order.
	 * Past about a million, the core thins them evenly and keeps the longest spans. */
	profrun_set *(*timeline)(profrun_job *, const char *name);
	/* The same pid, tid and name give the same track again, under its latest names. */
	uint32_t (*track)(profrun_set *, const struct profrun_track *track);
	/* A track's spans must nest: one that begins inside another and ends after it is left out,
	 * with a caveat. The stack is leaf first, and may be NULL with a depth of 0. */
	void (*span)(profrun_set *, uint32_t track, const char *name, int64_t begin_ns,
		     int64_t end_ns, const struct profrun_frame *stack, size_t depth);
	void (*instant)(profrun_set *, uint32_t track, const char *name, int64_t ns);
	/* On a track with a unit. The value holds until the next one. */
	void (*counter)(profrun_set *, uint32_t track, int64_t ns, double value);
	/* A stack that was seen at `ns`, and that stands for `weight_ns` of the thread's time. */
	void (*timed_sample)(profrun_set *, uint32_t track, int64_t ns, int64_t weight_ns,
			     const struct profrun_frame *stack, size_t depth);
	/* At `ns` one thread woke another, which ran again at `running_ns`. */
	void (*wake)(profrun_set *, uint32_t waker, int64_t ns, uint32_t woken, int64_t running_ns);
	/* Says that the lane itself left out that many events, but no span of `whole_from_ns` or
	 * longer. */
	void (*thinned)(profrun_set *, uint64_t left_out, int64_t whole_from_ns);

	/* summarize. A conclusion in one sentence, which the summary shows above the figures, as in
	 * "62% of the wall time is flush_log sleeping". At most 10. */
	void (*finding)(profrun_job *, const char *fmt, ...) PROFRUN_PRINTF(2);
	/* The words that head the columns of this name, where the name alone would be a riddle. */
	void (*title)(profrun_job *, const char *column, const char *words);
};

/* The questions that a lane is a good first choice for. `profrun init` picks lanes by them, and a
 * workload that is mostly not running is pointed to a lane that explains waiting. */
enum profrun_explains {
	PROFRUN_EXPLAINS_CPU = 1 << 0,
	PROFRUN_EXPLAINS_MEMORY = 1 << 1,
	PROFRUN_EXPLAINS_WAITING = 1 << 2
};

struct profrun_lane {
	uint32_t abi, size; /* filled in by PROFRUN_LANE */
	const char *name, *version, *summary;
	const struct profrun_option *options; /* ends at a NULL name; may be NULL */

	/* Declares artifacts and checks the host. Writes nothing. */
	enum profrun_state (*plan)(profrun_job *);
	/* Says how to launch the workload. NULL for an offline-only lane. */
	enum profrun_state (*wrapArgv)(profrun_job *, const char *const *argv);
	/* Turns artifacts into results; runs even if the workload failed. */
	enum profrun_state (*summarize)(profrun_job *);

	/* Every metric that a live run may give, so that a mistyped gate is caught before the run.
	 * A '*' in a name stands for any text, as in "*.p99_ns". `better` has each flag that the
	 * metric may carry. It ends at a NULL name. If it is NULL, no name is checked. */
	const struct profrun_column *metrics;
	uint32_t explains; /* profrun_explains bits */
	/* For `profrun attach`, in place of wrapArgv, with the same calls; NULL if the lane cannot.
	 * It builds a command that watches that running process from outside, and exits 0 once the
	 * process has ended or it gets SIGTERM. Other lanes' commands run at the same time. It must
	 * not signal or stop the process. In every operation the fact "attach_pid" is then set. */
	enum profrun_state (*attachArgv)(profrun_job *, int pid);
};

extern __attribute__((visibility("default"))) const struct profrun_lane profrun_lane_v1;

/* Defines the one symbol that a lane exports. C++ needs the members in their order, and would warn
 * about each that is left out. The last line only takes the caller's semicolon. */
/* clang-format off */
#define PROFRUN_LANE(...) \
	_Pragma("GCC diagnostic push") \
	_Pragma("GCC diagnostic ignored \"-Wmissing-field-initializers\"") \
	const struct profrun_lane profrun_lane_v1 = { \
		.abi = PROFRUN_ABI, .size = sizeof(struct profrun_lane), __VA_ARGS__ }; \
	_Pragma("GCC diagnostic pop") \
	struct profrun_lane
/* clang-format on */

#ifdef __cplusplus
}
#endif

#endif
