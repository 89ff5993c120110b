#include "lib/valgrind/processes.h"

#include <math.h>
#include <string.h>

#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/heap/program.h"

/* Other programs matter from this share of the measured figure. */
#define NOTABLE_SHARE 0.05

char *valgrind_command_program(const char *command)
{
	struct text word = { 0 };
	for (const char *c = command; *c && *c != ' '; c++) {
		c += c[0] == '\\' && c[1];
		text_add_bytes(&word, c, 1);
	}
	return text_take(&word);
}

bool valgrind_is_launcher(const char *command)
{
	AUTO_FREE char *program = command ? valgrind_command_program(command) : NULL;
	return program && program_is_launcher(program);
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

static bool inherits_counts(const struct valgrind_process *process)
{
	return process->born_by_fork && !process->earlier.count;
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
		const struct profrun_cell cells[] = { { describe(process) },
						      { pid },
						      { .number = process->figure },
						      { note_on(process, process == measured) } };
		job->row(table, cells, COUNT_OF(cells));
	}
}

static void report_exec(profrun_job *job, const struct valgrind_log *log)
{
	for (size_t i = 0; i < log->count; i++) {
		const struct valgrind_process *process = &log->processes[i];
		/* The stretch between a fork and its exec is how every program is started. */
		for (size_t j = process->born_by_fork; j < process->earlier.count; j++) {
			if (valgrind_is_launcher(process->earlier.items[j]))
				continue;
			job->caveat(
				job, "counts_lost_at_exec",
				"`%.200s` replaced itself by exec, and valgrind drops all that it "
				"had "
				"counted until then; to count that too, profile the step by itself",
				process->earlier.items[j]);
			return;
		}
	}
}

/* What the processes beside the measured one amount to. Shells and launchers do not count. */
struct others {
	size_t forks, programs, silent;
	double figure;
	const struct valgrind_process *first_silent;
};

static struct others survey(const struct valgrind_log *log, const struct valgrind_process *measured)
{
	struct others others = { 0 };
	for (size_t i = 0; i < log->count; i++) {
		const struct valgrind_process *process = &log->processes[i];
		if (process == measured || valgrind_is_launcher(process->command))
			continue;
		if (isnan(process->figure)) {
			if (!others.silent++)
				others.first_silent = process;
		} else if (inherits_counts(process)) {
			others.forks++;
		} else {
			others.programs++;
			others.figure += process->figure;
		}
	}
	return others;
}

static void report_others(profrun_job *job, const struct others *others,
			  const struct valgrind_process *measured,
			  const struct profrun_column *figure)
{
	if (others->programs && valgrind_is_launcher(measured->command))
		job->caveat(
			job, "launcher_measured",
			"the figures are those of `%.200s`, whose %s exceed those of every program "
			"that it started (see the table `processes`); run the program directly",
			measured->command, figure->name);
	else if (others->figure > NOTABLE_SHARE * measured->figure)
		job->caveat(job, "other_processes",
			    "the figures are those of `%.200s` alone, and leave out %zu more, "
			    "whose %s come to %s (see the table `processes`); to measure another, "
			    "make it a workload",
			    describe(measured), others->programs, figure->name,
			    units_format(others->figure, figure->unit).text);
	if (others->forks)
		job->caveat(
			job, "forked_children",
			"the figures leave out %zu forked %s, whose counts cannot be told from "
			"those "
			"inherited (see the table `processes`); run the program as one process, "
			"or use a lane that follows forks",
			others->forks, others->forks == 1 ? "child" : "children");
	if (others->silent)
		job->caveat(job, "processes_unmeasured",
			    "%zu of the processes, such as `%.200s`, left no figures; have the "
			    "workload wait for them, and end none by SIGKILL",
			    others->silent, describe(others->first_silent));
}

void valgrind_report_processes(profrun_job *job, const struct valgrind_log *log,
			       const struct valgrind_process *measured,
			       const struct profrun_column *figure)
{
	if (log->count > 1)
		write_table(job, log, measured, figure);
	if (inherits_counts(measured))
		job->caveat(
			job, "inherited_counts",
			"the figures are those of a forked child (pid %ld), and include what its "
			"parent had counted before the fork; for its own, run that work "
			"without the fork",
			measured->pid);
	report_exec(job, log);
	struct others others = survey(log, measured);
	report_others(job, &others, measured, figure);
}
