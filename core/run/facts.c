#include "core/run/facts.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>

#include "core/run/server.h"
#include "lib/proc/program.h"

static void set_number(struct pairs *facts, const char *key, double value)
{
	if (isnan(value))
		return;
	AUTO_FREE char *text = xasprintf("%.0f", value);
	pairs_set(facts, key, text);
}

static void set_flag(struct pairs *facts, const char *key, bool set)
{
	if (set)
		pairs_set(facts, key, "1");
}

static bool changes_identity(const char *program)
{
	struct stat status;
	return stat(program, &status) == 0 &&
	       (((status.st_mode & S_ISUID) && status.st_uid != getuid()) ||
		((status.st_mode & S_ISGID) && status.st_gid != getgid()));
}

void facts_of_launch(struct pairs *facts, const struct workload *workload,
		     const struct launch *launch, const char *program, uint64_t seed)
{
	set_number(facts, "seed", (double)seed);
	pairs_set(facts, "scope", workload->spec->shell ? "shell" : "direct");
	pairs_set(facts, "cwd", launch->cwd);
	set_flag(facts, "load", launch->load);
	if (workload->spec->stop_after_ns || launch->load)
		set_number(facts, "stop_signal", workload->spec->stop_signal);
	for (char **variable = environ; *variable; variable++) {
		const char *value = strchr(*variable, '=');
		AUTO_FREE char *key =
			xasprintf("env.%.*s", (int)strcspn(*variable, "="), *variable);
		if (value)
			pairs_set(facts, key, value + 1);
	}
	for (size_t i = 0; i < launch->env.count; i++) {
		AUTO_FREE char *key = xasprintf("env.%s", launch->env.items[i].name);
		pairs_set(facts, key, launch->env.items[i].value);
	}
	if (program) {
		pairs_set(facts, "program", program);
		set_flag(facts, "static_binary", program_is_static(program));
		AUTO_FREE char *foreign = program_why_foreign(program);
		if (foreign)
			pairs_set(facts, "foreign_binary", foreign);
		set_flag(facts, "setuid_binary", changes_identity(program));
	}
}

void facts_of_trial(struct pairs *facts, struct trial *trial)
{
	facts_of_launch(facts, trial->workload, &trial->launch, trial_program(trial),
			trial->session->seed);
	AUTO_FREE char *window = server_window_path(trial->directory);
	if (trial->launch.load)
		pairs_set(facts, "load_window_path", window);
	const struct metric_list *metrics = &trial->record->metrics;
	set_number(facts, "plain.wall_ns", metric_list_median(metrics, "wall_ns"));
	set_number(facts, "plain.max_rss_bytes", metric_list_median(metrics, "max_rss_bytes"));
	if (trial->group_switches_per_s > 0)
		set_number(facts, "plain.switches_per_s", trial->group_switches_per_s);
	set_flag(facts, "plain.several_processes", trial->group_has_several_processes);
	set_flag(facts, "plain.seccomp", trial->group_has_seccomp);
}

void facts_of_execution(struct pairs *facts, const struct execution *execution, bool as_expected,
			const struct bench_rows *rows)
{
	const struct keeper_reply *figures = &execution->figures;
	set_number(facts, "pid", figures->pid);
	set_number(facts, "exit_code", execution->signal ? NAN : (double)execution->exit_code);
	set_number(facts, "signal", execution->signal ? (double)execution->signal : NAN);
	set_flag(facts, "timed_out", figures->timed_out);
	set_flag(facts, "stopped", figures->stopped);
	set_flag(facts, "failed", !as_expected);
	set_number(facts, "wall_ns", (double)figures->wall_ns);
	set_number(facts, "user_ns", (double)figures->user_ns);
	set_number(facts, "system_ns", (double)figures->system_ns);
	set_number(facts, "max_rss_bytes", (double)figures->max_rss_bytes);
	set_number(facts, "left_behind", figures->left_behind ? (double)figures->left_behind : NAN);
	set_number(facts, "workload.allocated_bytes", rows->allocated_bytes);
}

static void set_instant(struct pairs *facts, const char *key, int64_t ns)
{
	AUTO_FREE char *text = xasprintf("%" PRId64, ns);
	if (ns)
		pairs_set(facts, key, text);
}

void facts_of_attempt(struct pairs *facts, const struct attempt *attempt)
{
	const struct record_execution *entry = &attempt->entry;
	facts_of_execution(facts, &attempt->execution, !entry->failed, &attempt->rows);
	set_flag(facts, "timed_out", entry->timed_out);
	set_number(facts, "wall_ns", entry->wall_ns);
	set_number(facts, "user_ns", entry->user_ns);
	set_number(facts, "system_ns", entry->system_ns);
	set_instant(facts, "load_begin_ns", attempt->load_begin_ns);
	set_instant(facts, "load_end_ns", attempt->load_end_ns);
}
