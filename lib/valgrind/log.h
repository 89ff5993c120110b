/* Valgrind's logs, read into one record for each process. A log may be one process's or shared. */
#ifndef LIB_VALGRIND_LOG_H
#define LIB_VALGRIND_LOG_H

#include <stdint.h>

#include "lib/base/error.h"
#include "lib/base/list.h"

enum { VALGRIND_LINE_LIMIT = 16 << 20, VALGRIND_PROCESS_LIMIT = 20000 };
#define VALGRIND_LOG_SIZE_LIMIT (UINT64_C(1) << 30)

/* Ways in which valgrind itself spoils a run. A later one outranks an earlier one. */
enum valgrind_trouble {
	VALGRIND_FINE,
	VALGRIND_GAVE_UP,
	VALGRIND_LOST_SIGNAL,
	VALGRIND_ABORTED_PROGRAM,
	VALGRIND_SANITIZER,
	VALGRIND_SETUID,
	VALGRIND_CANNOT_WRITE,
	VALGRIND_BAD_DEBUG_INFO,
	VALGRIND_BAD_INSTRUCTION
};

struct valgrind_process {
	long pid, parent_pid; /* 0 if unknown */
	char *command; /* as valgrind prints it; NULL if the log has no banner for this process */
	struct strlist earlier; /* the commands that it ran before, each ended by an exec */
	struct strlist exec_folders; /* live only: where each exec was called, or "" */
	char *signal; /* what killed it, as "signal 11 (SIGSEGV)" */
	enum valgrind_trouble trouble;
	char *trouble_line;
	struct strlist last_lines; /* without their prefix; a tool's totals are among them */

	char *log_path, *output_path; /* live only; NULL where there is no file */
	bool born_by_fork; /* its first command is its parent's */
	bool is_launcher; /* a shell, a shell script, or a program such as env */
	bool is_unseen; /* linked statically, where the tool must replace functions */
	double figure; /* by which processes are ranked; NaN if it left none */
};

struct valgrind_log {
	struct valgrind_process *processes; /* in order of first appearance */
	size_t count;
	uint32_t *by_pid; /* their indexes, in the order of the pids */
	char *version;
};

/* Adds a file. Lines without a prefix go to `pid`, or to the process that spoke last if it is 0. */
bool valgrind_log_read(struct valgrind_log *log, const char *path, long pid, struct error *error);
void valgrind_log_free(struct valgrind_log *log);
struct valgrind_process *valgrind_log_find(const struct valgrind_log *log, long pid);

/* What follows `label` on the last line that starts with it, or NULL. */
const char *valgrind_process_said(const struct valgrind_process *process, const char *label);
/* Reads the next number, as in "1,000 bytes in 10 blocks", and moves past it. NaN if none. */
double valgrind_next_number(const char **text);

#endif
