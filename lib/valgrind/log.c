#include "lib/valgrind/log.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "lib/base/lines.h"
#include "lib/valgrind/exec_hook.h"

enum { KEPT_LINES = 48, KEPT_LINE_LENGTH = 400, KEPT_COMMAND_LENGTH = 4096 };

static const struct {
	const char *words;
	enum valgrind_trouble trouble;
} symptoms[] = {
	{ "unhandled instruction", VALGRIND_BAD_INSTRUCTION },
	{ "Unrecognised instruction", VALGRIND_BAD_INSTRUCTION },
	{ "debuginfo reader: Possibly corrupted", VALGRIND_BAD_DEBUG_INFO },
	{ "debuginfo reader: ensure_valid failed", VALGRIND_BAD_DEBUG_INFO },
	{ "error: can't open", VALGRIND_CANNOT_WRITE },
	{ "rror: can not open", VALGRIND_CANNOT_WRITE },
	{ "annot create log file", VALGRIND_CANNOT_WRITE },
	{ "Can't execute setuid", VALGRIND_SETUID },
	{ "ASan runtime does not come first", VALGRIND_SANITIZER },
	{ "Shadow memory range interleaves", VALGRIND_SANITIZER },
	{ "Program aborting because of", VALGRIND_ABORTED_PROGRAM },
	{ "should throw an exception, but Valgrind", VALGRIND_ABORTED_PROGRAM },
	{ "(vgCallgrind_post_signal): Assertion", VALGRIND_LOST_SIGNAL },
	{ "): Assertion '", VALGRIND_GAVE_UP },
	{ "the 'impossible' happened", VALGRIND_GAVE_UP },
	{ "Valgrind's memory management: out of memory", VALGRIND_GAVE_UP },
	{ "Valgrind cannot continue", VALGRIND_GAVE_UP },
	{ "Use --max-threads=", VALGRIND_GAVE_UP },
	{ "I can't recover", VALGRIND_GAVE_UP },
};

/* Where that pid is in by_pid, or belongs. */
static size_t rank_of(const struct valgrind_log *log, long pid)
{
	size_t low = 0, high = log->count;
	while (low < high) {
		size_t middle = (low + high) / 2;
		if (log->processes[log->by_pid[middle]].pid < pid)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct valgrind_process *valgrind_log_find(const struct valgrind_log *log, long pid)
{
	size_t rank = rank_of(log, pid);
	struct valgrind_process *found =
		rank < log->count ? &log->processes[log->by_pid[rank]] : NULL;
	return found && found->pid == pid ? found : NULL;
}

/* Takes "==12== ", "--12-- ", "**12** " or "==00:00:00:00.000 12== " off a line. 0 if none. */
static long take_prefix(const char **line)
{
	const char *start = *line;
	if (!start[0] || !strchr("=-*", start[0]) || start[1] != start[0])
		return 0;
	const char *end = start + 2 + strspn(start + 2, "0123456789:. "), *digits = end;
	while (isdigit((unsigned char)digits[-1]))
		digits--;
	if (end[0] != start[0] || end[1] != start[0] || digits == end || end - digits > 9)
		return 0;
	*line = end + 2 + (end[2] == ' ');
	return strtol(digits, NULL, 10);
}

static const char *after(const char *line, const char *label)
{
	return str_starts(line, label) ? line + strlen(label) : NULL;
}

static void begin_program(struct valgrind_process *process, const char *command)
{
	if (process->command)
		strlist_add_owned(&process->earlier, process->command);
	process->command = xstrndup(command, strnlen(command, KEPT_COMMAND_LENGTH));
	strlist_free(&process->last_lines);
}

static void keep_line(struct strlist *kept, const char *line)
{
	char *copy = xstrndup(line, strnlen(line, KEPT_LINE_LENGTH));
	if (kept->count < KEPT_LINES) {
		strlist_add_owned(kept, copy);
		return;
	}
	free(kept->items[0]);
	memmove(kept->items, kept->items + 1, (KEPT_LINES - 1) * sizeof *kept->items);
	kept->items[KEPT_LINES - 1] = copy;
}

static void note_trouble(struct valgrind_process *process, const char *line)
{
	for (size_t i = 0; i < COUNT_OF(symptoms); i++) {
		if (symptoms[i].trouble <= process->trouble || !strstr(line, symptoms[i].words))
			continue;
		process->trouble = symptoms[i].trouble;
		free(process->trouble_line);
		process->trouble_line = xstrndup(line, strnlen(line, KEPT_LINE_LENGTH));
	}
}

static void read_message(struct valgrind_log *log, struct valgrind_process *process,
			 const char *line)
{
	const char *rest;
	line += strspn(line, " \t");
	if ((rest = after(line, "Command: "))) {
		begin_program(process, rest);
	} else if ((rest = after(line, EXEC_HOOK_CWD_LABEL " "))) {
		strlist_add(&process->exec_folders, rest);
	} else if ((rest = after(line, "Parent PID: "))) {
		if (!process->parent_pid)
			process->parent_pid = strtol(rest, NULL, 10);
	} else if ((rest = after(line, "Using Valgrind-"))) {
		if (!log->version)
			log->version = xstrndup(rest, strcspn(rest, " -"));
	} else if ((rest = after(line, "Process terminating with default action of "))) {
		free(process->signal);
		process->signal = xstrndup(rest, strcspn(rest, ":"));
	} else {
		note_trouble(process, line);
		keep_line(&process->last_lines, line);
	}
}

static struct valgrind_process *find_or_add(struct valgrind_log *log, long pid)
{
	struct valgrind_process *process = valgrind_log_find(log, pid);
	/* What came before the first prefix belongs to the first process. */
	if (!process && log->count == 1 && log->processes[0].pid == 0)
		process = &log->processes[0];
	if (!process && log->count < VALGRIND_PROCESS_LIMIT) {
		size_t rank = rank_of(log, pid);
		log->by_pid = array_grow(log->by_pid, log->count, sizeof *log->by_pid);
		memmove(log->by_pid + rank + 1, log->by_pid + rank,
			(log->count - rank) * sizeof *log->by_pid);
		log->by_pid[rank] = (uint32_t)log->count;
		process = ARRAY_ADD(log->processes, log->count);
		process->figure = NAN;
	}
	if (process)
		process->pid = pid;
	return process;
}

bool valgrind_log_read(struct valgrind_log *log, const char *path, long pid, struct error *error)
{
	AUTO_LINES struct lines lines = { 0 };
	AUTO_ERROR struct error cause = { 0 };
	if (!lines_open(&lines, path, VALGRIND_LINE_LIMIT, error) ||
	    !lines_limit_size(&lines, VALGRIND_LOG_SIZE_LIMIT, error))
		return false;
	struct valgrind_process *process = pid ? find_or_add(log, pid) : NULL;
	while (lines_next(&lines, &cause)) {
		const char *line = lines.line;
		long speaker = take_prefix(&line);
		if (!process || (speaker && !pid && speaker != process->pid))
			process = find_or_add(log, pid ? pid : speaker);
		if (!process)
			return error_set(error, "%s:%zu: more processes than the limit of %d", path,
					 lines.number, VALGRIND_PROCESS_LIMIT);
		/* A line that was cut in a number would give a smaller one. */
		if (!lines.cut || !lines.length ||
		    !strchr("0123456789,", lines.line[lines.length - 1]))
			read_message(log, process, line);
	}
	return !cause.message || error_set(error, "%s", cause.message);
}

void valgrind_log_free(struct valgrind_log *log)
{
	for (size_t i = 0; i < log->count; i++) {
		struct valgrind_process *process = &log->processes[i];
		free(process->command);
		strlist_free(&process->earlier);
		strlist_free(&process->exec_folders);
		free(process->signal);
		free(process->trouble_line);
		strlist_free(&process->last_lines);
		free(process->log_path);
		free(process->output_path);
	}
	free(log->processes);
	free(log->by_pid);
	free(log->version);
	*log = (struct valgrind_log){ 0 };
}

const char *valgrind_process_said(const struct valgrind_process *process, const char *label)
{
	for (size_t i = process->last_lines.count; i-- > 0;) {
		const char *rest = after(process->last_lines.items[i], label);
		if (rest)
			return rest;
	}
	return NULL;
}

double valgrind_next_number(const char **text)
{
	if (!*text)
		return NAN;
	const char *at = *text + strcspn(*text, "0123456789");
	double number = *at ? 0 : NAN;
	for (; isdigit((unsigned char)*at) || *at == ','; at++)
		if (*at != ',')
			number = number * 10 + (*at - '0');
	*text = at;
	return number < 0x1p63 ? number : NAN;
}
