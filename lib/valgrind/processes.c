#include "lib/valgrind/processes.h"

#include <math.h>
#include <string.h>

#include "lib/base/file.h"
#include "lib/base/units.h"
#include "lib/proc/program.h"

#define NOTABLE_SHARE 0.05
/* A shell starts and runs a few commands in fewer instructions than this, and in fewer bytes. */
#define LAUNCHER_ALLOWANCE 2e6

static char *first_word(const char *command)
{
	struct text word = { 0 };
	text_add(&word, "");
	for (const char *c = command; *c && *c != ' '; c++) {
		c += c[0] == '\\' && c[1];
		text_add_bytes(&word, c, 1);
	}
	return text_take(&word);
}

char *valgrind_program_after(profrun_job *job, const struct valgrind_process *process, size_t execs)
{
	const struct strlist *earlier = &process->earlier, *folders = &process->exec_folders;
	AUTO_FREE char *name =
		first_word(execs < earlier->count ? earlier->items[execs] : process->command);
	const char *folder = execs && execs <= folders->count ? folders->items[execs - 1] : "";
	AUTO_FREE char *given = path_join(folder, name);
	char *path = job->fact(job, "offline")
			     ? NULL
			     : path_find_program(*folder ? given : name, job->fact(job, "env.PATH"),
						 job->fact(job, "cwd"));
	return path ? path : xstrdup(path_base(name));
}

bool valgrind_names_launcher(const char *command)
{
	AUTO_FREE char *name = first_word(command);
	return program_is_launcher(path_base(name));
}

static bool inherits_counts(const struct valgrind_process *process)
{
	return process->born_by_fork && !process->earlier.count;
}

/* Only the process that started a program knows from which folder; its forks repeat the command. */
static const struct valgrind_process *starter_of(const struct valgrind_log *log,
						 const struct valgrind_process *process)
{
	for (size_t i = 0; inherits_counts(process) && i < log->count; i++)
		if (!inherits_counts(&log->processes[i]) &&
		    str_equal(log->processes[i].command, process->command))
			return &log->processes[i];
	return process;
}

void valgrind_identify_programs(profrun_job *job, const struct valgrind_tool *tool,
				struct valgrind_log *log)
{
	for (size_t i = 0; i < log->count; i++) {
		struct valgrind_process *process = &log->processes[i];
		if (!process->command)
			continue;
		const struct valgrind_process *starter = starter_of(log, process);
		AUTO_FREE char *program =
			valgrind_program_after(job, starter, starter->earlier.count);
		process->is_launcher = program_is_launcher(program);
		process->is_unseen = tool->needs_dynamic_linking && process->figure == 0 &&
				     strchr(program, '/') && program_is_static(program);
	}
}

static bool only_launches(const struct valgrind_process *process)
{
	return process->is_launcher && process->figure < LAUNCHER_ALLOWANCE;
}

static const char *first_command(const struct valgrind_process *process)
{
	return process->earlier.count ? process->earlier.items[0] : process->command;
}

static bool ever_ran(const struct valgrind_process *process, const char *command)
{
	return str_equal(process->command, command) || strlist_contains(&process->earlier, command);
}

void valgrind_find_forks(struct valgrind_log *log, const struct valgrind_process *first)
{
	for (size_t i = 0; i < log->count; i++) {
		struct valgrind_process *child = &log->processes[i];
		if (child == first)
			continue;
		/* In a shared log, a forked child has no banner. */
		if (!child->command) {
			child->born_by_fork = true;
			continue;
		}
		/* In a log of its own it repeats its parent's, though that parent may have gone. */
		for (size_t j = 0; child->log_path && j < log->count && !child->born_by_fork; j++)
			child->born_by_fork =
				j != i && ever_ran(&log->processes[j], first_command(child));
	}
}

/* At most what the child took over: all that the program it was forked from ever counted. */
static double inherited_at_most(const struct valgrind_log *log,
				const struct valgrind_process *child)
{
	const struct valgrind_process *parent =
		child->parent_pid ? valgrind_log_find(log, child->parent_pid) : NULL;
	if (parent)
		return str_equal(parent->command, child->command) ? parent->figure : NAN;
	double most = NAN;
	for (size_t i = 0; i < log->count; i++) {
		const struct valgrind_process *other = &log->processes[i];
		if (!inherits_counts(other) &&
		    (!child->command || str_equal(other->command, child->command)))
			most = fmax(most, other->figure);
	}
	return most;
}

struct valgrind_process *valgrind_choose_process(const struct valgrind_log *log)
{
	struct valgrind_process *best = NULL;
	double most = -INFINITY;
	for (size_t i = 0; i < log->count; i++) {
		struct valgrind_process *process = &log->processes[i];
		double own = process->figure;
		/* Where the parent's figure is lost, the child's is the only copy of those counts.
		 */
		if (inherits_counts(process))
			own -= fmax(inherited_at_most(log, process), 0) + 0.5;
		if (own > most) {
			most = own;
			best = process;
		}
	}
	/* The shell must not stand in for a program that could not be seen. */
	for (size_t i = 0; best && only_launches(best) && i < log->count; i++)
		if (log->processes[i].is_unseen)
			return &log->processes[i];
	return best;
}

static const char *describe(const struct valgrind_process *process)
{
	return process->command ? process->command : "a forked child";
}

static const char *note_on(const struct valgrind_process *process, bool measured)
{
	if (isnan(process->figure))
		return "left no figures";
	if (process->is_unseen)
		return "linked statically, so not seen";
	if (inherits_counts(process))
		return measured ? "measured; forked, so it includes inherited counts"
				: "forked, so it includes inherited counts";
	return measured ? "measured" : "";
}

static void write_table(profrun_job *job, const struct valgrind_log *log,
			const struct valgrind_process *measured,
			const struct profrun_column *figure)
{
	const struct profrun_column columns[] = {
		{ "command" }, { "pid" }, { figure->name, figure->unit }, { "note" }, { NULL }
	};
	profrun_set *table = job->table(job, "processes", columns);
	for (size_t i = 0; i < log->count; i++) {
		const struct valgrind_process *process = &log->processes[i];
		AUTO_FREE char *pid = xasprintf("%ld", process->pid);
		const struct profrun_cell cells[] = {
			{ describe(process) },
			{ pid },
			{ .number = process->is_unseen ? NAN : process->figure },
			{ note_on(process, process == measured) }
		};
		job->row(table, cells, COUNT_OF(cells));
	}
}

static bool report_exec(profrun_job *job, const struct valgrind_log *log)
{
	for (size_t i = 0; i < log->count; i++) {
		const struct valgrind_process *process = &log->processes[i];
		/* The stretch between a fork and its exec is how every program is started. */
		for (size_t j = process->born_by_fork; j < process->earlier.count; j++) {
			AUTO_FREE char *program = valgrind_program_after(job, process, j);
			if (program_is_launcher(program))
				continue;
			job->caveat(
				job, "counts_lost_at_exec",
				"`%.200s` replaced itself by exec, and valgrind drops all that it "
				"had counted until then; to count that too, profile the step by "
				"itself",
				process->earlier.items[j]);
			return true;
		}
	}
	return false;
}

/* What the processes beside the measured one amount to. */
struct others {
	size_t forks, programs, silent, unseen;
	double figure;
	const struct valgrind_process *last_silent, *last_unseen;
};

/* The allowance is for all of them together, or many small scripts could hide any amount. */
static bool launchers_are_small(const struct valgrind_log *log)
{
	double total = 0;
	for (size_t i = 0; i < log->count; i++)
		if (log->processes[i].is_launcher && !inherits_counts(&log->processes[i]))
			total += fmax(log->processes[i].figure, 0);
	return total < LAUNCHER_ALLOWANCE;
}

static struct others survey(const struct valgrind_log *log, const struct valgrind_process *measured)
{
	struct others others = { 0 };
	bool small = launchers_are_small(log);
	for (size_t i = 0; i < log->count; i++) {
		const struct valgrind_process *process = &log->processes[i];
		if (process == measured ||
		    (only_launches(process) && (small || inherits_counts(process))))
			continue;
		if (isnan(process->figure)) {
			others.silent++;
			others.last_silent = process;
		} else if (process->is_unseen) {
			others.unseen++;
			others.last_unseen = process;
		} else if (inherits_counts(process)) {
			others.forks++;
		} else {
			others.programs++;
			others.figure += process->figure;
		}
	}
	return others;
}

static bool report_programs(profrun_job *job, const struct valgrind_tool *tool,
			    const struct others *others, const struct valgrind_process *measured)
{
	const struct profrun_column *figure = tool->figure;
	if (others->programs && measured->is_launcher)
		job->caveat(
			job, "launcher_measured",
			"the figures are those of `%.200s`, whose %s exceed those of every program "
			"that it started (see the table `processes`); run the program directly",
			measured->command, figure->name);
	else if (others->figure > NOTABLE_SHARE * measured->figure && !measured->is_unseen)
		job->caveat(job, "other_processes",
			    "the figures are those of `%.200s` alone, and leave out %zu more, "
			    "whose %s come to %s (see the table `processes`); to measure another, "
			    "make it a workload",
			    describe(measured), others->programs, figure->name,
			    units_format(others->figure, figure->unit).text);
	else
		return false;
	return true;
}

static void report_gaps(profrun_job *job, const struct others *others)
{
	if (others->forks)
		job->caveat(job, "forked_children",
			    "the figures leave out %zu forked %s, whose counts cannot be told from "
			    "those inherited (see the table `processes`); run the program as one "
			    "process, or use a lane that follows forks",
			    others->forks, others->forks == 1 ? "child" : "children");
	if (others->silent)
		job->caveat(job, "processes_unmeasured",
			    "%zu of the processes, such as `%.200s`, left no figures; have the "
			    "workload wait for them, end none by SIGKILL, and let valgrind follow "
			    "them",
			    others->silent, describe(others->last_silent));
	if (others->unseen)
		job->caveat(
			job, "static_binary",
			"%zu of the processes, such as `%.200s`, are linked statically, so their "
			"calls to libc cannot be seen; link them dynamically",
			others->unseen, describe(others->last_unseen));
}

bool valgrind_report_processes(profrun_job *job, const struct valgrind_tool *tool,
			       const struct valgrind_log *log,
			       const struct valgrind_process *measured)
{
	if (log->count > 1)
		write_table(job, log, measured, tool->figure);
	if (inherits_counts(measured))
		job->caveat(
			job, "inherited_counts",
			"the figures are those of a forked child (pid %ld), and include what its "
			"parent had counted before the fork; for its own, run that work "
			"without the fork",
			measured->pid);
	bool lost_at_exec = report_exec(job, log);
	struct others others = survey(log, measured);
	bool has_programs = report_programs(job, tool, &others, measured);
	report_gaps(job, &others);
	return lost_at_exec || has_programs || others.forks || others.silent || others.unseen ||
	       inherits_counts(measured);
}
