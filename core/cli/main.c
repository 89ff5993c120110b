#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>

#include "core/cli/cli.h"
#include "lib/base/file.h"

enum { COMMAND_CAPACITY = 32 };

static struct cli_command commands[COMMAND_CAPACITY];
static size_t command_count;

void cli_register(const struct cli_command *command)
{
	size_t at = command_count++;
	for (; at > 0 && commands[at - 1].rank > command->rank; at--)
		commands[at] = commands[at - 1];
	commands[at] = *command;
}

static const struct cli_command *find_command(const char *name)
{
	for (size_t i = 0; i < command_count; i++)
		if (str_equal(commands[i].name, name))
			return &commands[i];
	return NULL;
}

static int refuse_command(const char *typed)
{
	const char *names[COMMAND_CAPACITY + 1] = { NULL };
	for (size_t i = 0; i < command_count; i++)
		names[i] = commands[i].name;
	AUTO_FREE char *program = path_find_program(typed, NULL, NULL);
	const char *nearest = str_equal(typed, "version") ? "--version" : str_nearest(typed, names);
	if (str_ends(typed, ".yaml") || str_ends(typed, ".yml"))
		return cli_fail(EXIT_USAGE,
				"unknown command '%s'; to run a catalog, use: profrun -c %s", typed,
				typed);
	if (nearest && !program)
		return cli_fail(EXIT_USAGE, "unknown command '%s'; did you mean '%s'?", typed,
				nearest);
	return cli_fail(EXIT_USAGE,
			"unknown command '%s'; to profile a program, use: profrun -- %s", typed,
			typed);
}

static bool is_refused(const struct cli_command *command, const struct cli_flag *flag)
{
	for (const char *const *name = command->refused_flags; name && *name; name++)
		if (str_equal(*name, flag->name))
			return true;
	return false;
}

static void print_flags(const struct cli_command *command, const struct cli_flag *flag)
{
	for (; flag && flag->name; flag++) {
		if (is_refused(command, flag))
			continue;
		AUTO_FREE char *form =
			xasprintf("--%s %s", flag->name, flag->value ? flag->value : "");
		if (flag->letter)
			printf("  -%c, %-26s %s\n", flag->letter, form, flag->help);
		else
			printf("      %-26s %s\n", form, flag->help);
	}
}

static void print_help(const struct cli_command *command, const struct cli_args *args,
		       bool with_commands)
{
	AUTO_STRLIST struct strlist forms = { 0 };
	strlist_add_split(&forms, command->usage, '\n');
	for (size_t i = 0; i < forms.count; i++)
		printf("%s profrun %s\n", i ? "      " : "Usage:", forms.items[i]);
	printf("\n%s\n", command->summary);
	if (with_commands) {
		puts("\nCommands (each has its own --help):");
		for (size_t i = 0; i < command_count; i++)
			printf("  %-9s %s\n", commands[i].name, commands[i].summary);
	}
	puts("\nOptions:");
	print_flags(command, command->flags);
	print_flags(command, command->more_flags);
	print_flags(command, command->last_flags);
	print_flags(command, cli_common_flags);
	if (command->add_help)
		command->add_help(args);
	puts("\nExit status: 0 success; 1 a workload or hook failed, a gate could not be "
	     "evaluated,\n"
	     "or results could not be stored; 2 bad usage or input, and nothing was run;\n"
	     "3 a regression or a broken budget; 128+N after signal N.");
}

/* How many words the common flag at `words` takes; 0 if there is none. */
static size_t common_flag_length(char **words)
{
	for (const struct cli_flag *flag = cli_common_flags; words[0] && flag->name; flag++) {
		AUTO_FREE char *joined = xasprintf("--%s=", flag->name);
		if (str_starts(words[0], joined))
			return 1;
		if ((str_starts(words[0], "--") && str_equal(words[0] + 2, flag->name)) ||
		    (flag->letter && str_equal(words[0], (char[]){ '-', flag->letter, '\0' })))
			return flag->value && words[1] ? 2 : 1;
	}
	return 0;
}

/* `-q show RUN` is `show -q RUN`, and `help show` is `show --help`. */
static void put_command_first(char **words)
{
	static char help[] = "--help";
	if (str_equal(words[0], "help"))
		words[0] = help;
	size_t at = 0;
	for (size_t length; (length = common_flag_length(words + at));)
		at += length;
	char *name = words[at];
	if (!name || !find_command(name))
		return;
	memmove(words + 1, words, at * sizeof *words);
	words[0] = name;
}

static bool takes_catalog(const struct cli_command *command)
{
	for (const struct cli_flag *flag = command->flags; flag && flag->name; flag++)
		if (str_equal(flag->name, "catalog"))
			return !is_refused(command, flag);
	return false;
}

/* As if it had been typed, so that a Slurm task, for one, is given it too. */
static void add_default_catalog(const struct cli_command *command, struct cli_args *args)
{
	if (takes_catalog(command) && !cli_has(args, "catalog") && !args->has_dashes &&
	    file_exists(DEFAULT_CATALOG))
		pairs_set(&args->flags, "catalog", DEFAULT_CATALOG);
}

static int dispatch(char **words)
{
	put_command_first(words);
	bool named = words[0] && words[0][0] != '-';
	const struct cli_command *command = find_command(named ? words[0] : "run");
	if (!command)
		return refuse_command(named ? words[0] : "run");

	AUTO_ERROR struct error error = { 0 };
	CLEANUP(cli_args_free) struct cli_args args = { 0 };
	if (!cli_parse(command, words + named, &args, &error))
		return cli_fail(EXIT_USAGE, "%s", error.message);
	add_default_catalog(command, &args);
	if (cli_has(&args, "version"))
		puts(PACKAGE_STRING);
	else if (cli_has(&args, "help"))
		print_help(command, &args, !named);
	else
		return command->run(&args);
	return EXIT_OK;
}

/* With one of the three closed, the next file opened would receive what is printed. */
static void fill_standard_descriptors(void)
{
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY) < 0)
			_exit(EXIT_FAILED);
}

static bool reader_has_left(void)
{
	struct pollfd out = { .fd = STDOUT_FILENO };
	return errno == EPIPE || (!errno && poll(&out, 1, 0) == 1);
}

int main(int argc, char **argv)
{
	fill_standard_descriptors();
	/* A closed pipe or a file size limit is an error to report, not a reason to die mid-run. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	signal(SIGCHLD, SIG_DFL);

	int status = dispatch(argv + (argc > 0));
	errno = 0;
	if (fflush(stdout) == 0 && !ferror(stdout))
		return status;
	if (reader_has_left()) /* as after `| head`, which is no fault to report */
		return status ? status : 128 + SIGPIPE;
	return cli_fail(status ? status : EXIT_FAILED, "cannot write to standard output: %s",
			errno ? strerror(errno) : "it is closed or full");
}
