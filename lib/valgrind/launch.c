#include "lib/valgrind/launch.h"

#include "lib/base/file.h"
#include "lib/base/list.h"
#include "lib/valgrind/exec_hook.h"

void valgrind_plan(profrun_job *job, const char *lane)
{
	AUTO_FREE char *log = xasprintf("%s.capture.txt", lane);
	AUTO_FREE char *output = xasprintf("%s.out", lane);
	AUTO_FREE char *folder = xasprintf("%s.processes/", lane);
	job->artifact(job, VALGRIND_LOG, log, PROFRUN_INPUT);
	job->artifact(job, VALGRIND_OUTPUT, output, 0);
	job->artifact(job, VALGRIND_FOLDER, folder, 0);
	job->require(job, "valgrind", "install the package valgrind");
}

/* Valgrind expands '%' anywhere in a file's path. */
char *valgrind_path_pattern(profrun_job *job, const char *extension)
{
	const char *folder = job->path(job, VALGRIND_FOLDER);
	AUTO_TEXT struct text escaped = { 0 };
	for (const char *c = folder; *c; c++)
		text_add_bytes(&escaped, *c == '%' ? "%%" : c, *c == '%' ? 2 : 1);
	AUTO_FREE char *name = xasprintf("%%p.%s", extension);
	return path_join(text_string(&escaped), name);
}

static void add_exec_hook(profrun_job *job, const char *valgrind)
{
	const char *hook = job->find(job, "valgrind-exec-hook");
	if (!hook)
		return;
	/* Debian's valgrind is a script around valgrind.bin, and edits the environment. */
	AUTO_FREE char *real = realpath(valgrind, NULL);
	AUTO_FREE char *binary = xasprintf("%s.bin", real ? real : valgrind);
	job->env(job, EXEC_HOOK_VARIABLE, "%s", hook);
	job->arg(job, EXEC_HOOK_LAUNCHER "%s", file_exists(binary) ? binary : valgrind);
	job->arg(job, EXEC_HOOK_FOLDER "%s", job->path(job, VALGRIND_FOLDER));
}

void valgrind_begin_command(profrun_job *job, const char *tool)
{
	static const char *const common[] = {
		"--command-line-only=yes", /* VALGRIND_OPTS and .valgrindrc change what is measured
					    */
		"--trace-children=yes",	   "--vgdb=no", /* its pipes outlive a killed process */
		"--keep-debuginfo=yes", /* for frames in a library that was closed */
		"--fullpath-after=",	   NULL
	};
	const char *valgrind = job->find(job, "valgrind");
	if (!valgrind)
		valgrind = "valgrind";
	/* An earlier execution's files would pass for more processes. */
	const char *folder = job->path(job, VALGRIND_FOLDER);
	if (file_is_directory(folder) && tree_remove(folder, NULL))
		directory_make(folder, NULL);
	AUTO_FREE char *log = valgrind_path_pattern(job, "log");
	AUTO_FREE char *output = valgrind_path_pattern(job, "out");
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
	if (job->option(job, "valgrind_args"))
		strlist_add_split(&extra, job->option(job, "valgrind_args"), '\n');
	job->args(job, strlist_words(&extra));
	if (argv[0][0] == '-')
		job->arg(job, "--");
	job->args(job, argv);
}
