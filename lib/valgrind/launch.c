#include "lib/valgrind/launch.h"

#include "lib/base/file.h"
#include "lib/base/list.h"
#include "lib/valgrind/exec_hook.h"

static void read_extra_options(profrun_job *job, struct strlist *extra)
{
	if (job->option(job, "valgrind_args"))
		strlist_add_split(extra, job->option(job, "valgrind_args"), '\n');
}

/* The logs tell the processes apart, and are all that shows a crash, a fork or an exec. */
static bool spoils_logs(const char *word)
{
	return word[0] != '-' || str_equal(word, "-q") || str_equal(word, "--quiet") ||
	       str_starts(word, "--log-") || str_starts(word, "--tool=") ||
	       str_equal(word, "--child-silent-after-fork=yes");
}

static enum profrun_state check_extra_options(profrun_job *job)
{
	AUTO_STRLIST struct strlist extra = { 0 };
	read_extra_options(job, &extra);
	for (size_t i = 0; i < extra.count; i++) {
		if (!spoils_logs(extra.items[i]))
			continue;
		job->caveat(job, "bad_option",
			    "`valgrind_args` cannot hold `%s`; give only options, and none that "
			    "changes the tool or moves or silences its log",
			    extra.items[i]);
		return PROFRUN_BAD_OPTION;
	}
	return PROFRUN_OK;
}

enum profrun_state valgrind_plan(profrun_job *job, const char *lane)
{
	AUTO_FREE char *log = xasprintf("%s.capture.txt", lane);
	AUTO_FREE char *output = xasprintf("%s.out", lane);
	AUTO_FREE char *folder = xasprintf("%s.processes/", lane);
	job->artifact(job, VALGRIND_LOG, log, PROFRUN_INPUT);
	job->artifact(job, VALGRIND_OUTPUT, output, 0);
	job->artifact(job, VALGRIND_FOLDER, folder, 0);
	job->require(job, "valgrind", "install the package valgrind");
	job->untimed(job);
	return check_extra_options(job);
}

/* Valgrind expands '%' anywhere in a file's path. */
char *valgrind_path_pattern(profrun_job *job, const char *extension)
{
	const char *folder = job->path(job, VALGRIND_FOLDER);
	AUTO_TEXT struct text escaped = { 0 };
	for (const char *c = folder; *c; c++)
		text_add_bytes(&escaped, *c == '%' ? "%%" : c, *c == '%' ? 2 : 1);
	AUTO_FREE char *name = xasprintf("%%p%s", extension);
	return path_join(text_string(&escaped), name);
}

/* Debian's valgrind is a script around valgrind.bin. It would add to the workload's environment,
 * and its PWD would make counts depend on the folder. */
static char *find_valgrind(profrun_job *job)
{
	const char *found = job->find(job, "valgrind");
	AUTO_FREE char *real = found ? realpath(found, NULL) : NULL;
	AUTO_FREE char *binary = real ? xasprintf("%s.bin", real) : NULL;
	return binary && file_exists(binary) ? STEAL(binary) : xstrdup(found ? found : "valgrind");
}

static void add_exec_hook(profrun_job *job, const char *valgrind)
{
	const char *hook = job->find(job, "valgrind-exec-hook");
	if (!hook)
		return;
	job->env(job, EXEC_HOOK_VARIABLE, "%s", hook);
	job->arg(job, EXEC_HOOK_LAUNCHER "%s", valgrind);
	job->arg(job, EXEC_HOOK_FOLDER "%s", job->path(job, VALGRIND_FOLDER));
}

void valgrind_pad_environment(profrun_job *job)
{
	const char *padder = job->find(job, "pad-environment");
	if (padder && !job->number(job, "keep_env"))
		job->arg(job, "%s", padder);
}

void valgrind_take_snapshots(profrun_job *job)
{
	const char *library = job->find(job, SNAPSHOT_LIBRARY);
	if (!library)
		return;
	job->preload(job, library);
	job->env(job, SNAPSHOT_VARIABLE, "%s", job->path(job, VALGRIND_FOLDER));
	job->arg(job, EXEC_HOOK_SNAPSHOTS "%s", library);
}

void valgrind_begin_command(profrun_job *job, const char *tool)
{
	static const char *const common[] = {
		"--command-line-only=yes", /* no VALGRIND_OPTS, and no .valgrindrc */
		"--vgdb=no", /* its pipes outlive a killed process */
		"--keep-debuginfo=yes", /* for frames in a library that was closed */
		"--trace-children=yes",
		"--fullpath-after=",
		NULL,
	};
	AUTO_FREE char *valgrind = find_valgrind(job);
	/* An earlier execution's files would pass for more processes. */
	const char *folder = job->path(job, VALGRIND_FOLDER);
	if (file_is_directory(folder) && tree_remove(folder, NULL))
		directory_make(folder, NULL);
	AUTO_FREE char *log = valgrind_path_pattern(job, ".log");
	AUTO_FREE char *output = valgrind_path_pattern(job, OUTPUT_EXTENSION);
	job->arg(job, "%s", valgrind);
	job->arg(job, "--tool=%s", tool);
	job->args(job, common);
	job->arg(job, "--log-file=%s", log);
	job->arg(job, "--%s-out-file=%s", path_base(tool), output);
	add_exec_hook(job, valgrind);
}

void valgrind_end_command(profrun_job *job, const char *const *argv)
{
	AUTO_STRLIST struct strlist extra = { 0 };
	read_extra_options(job, &extra);
	job->args(job, strlist_words(&extra));
	if (argv[0][0] == '-')
		job->arg(job, "--");
	job->args(job, argv);
}
