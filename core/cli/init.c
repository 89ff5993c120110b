/* profrun init: a first catalog for the project in the current folder. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "core/cli/catalog_flags.h"
#include "core/cli/lanes.h"
#include "core/init/first_catalog.h"
#include "lib/base/file.h"

static int store(const char *text)
{
	int fd = open(DEFAULT_CATALOG, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	if (fd < 0 && errno == EEXIST)
		return cli_fail(EXIT_USAGE,
				DEFAULT_CATALOG " exists already; edit it, or move it away first");
	if (fd < 0)
		return cli_fail(EXIT_FAILED, "cannot write " DEFAULT_CATALOG ": %s",
				strerror(errno));
	bool written = fd_write_all(fd, text, strlen(text));
	if (close(fd) == 0 && written)
		return EXIT_OK;
	int status = cli_fail(EXIT_FAILED, "cannot write " DEFAULT_CATALOG ": %s", strerror(errno));
	unlink(DEFAULT_CATALOG);
	return status;
}

static struct strlist first_lanes(const struct cli_args *args)
{
	static const uint32_t questions[] = { PROFRUN_EXPLAINS_CPU, PROFRUN_EXPLAINS_MEMORY };
	struct lane_registry *registry = catalog_flags_registry(args);
	struct strlist chosen = { 0 };
	for (size_t i = 0; i < COUNT_OF(questions); i++) {
		AUTO_STRLIST struct strlist names = { 0 };
		lanes_add_explaining(registry, questions[i], &names);
		if (names.count && !strlist_contains(&chosen, names.items[0]))
			strlist_add(&chosen, names.items[0]);
	}
	lane_registry_free(registry);
	return chosen;
}

static void print_next_step(const struct project *project, bool has_command)
{
	printf("Wrote " DEFAULT_CATALOG "%s%s%s.\n", project->tool ? " for this " : "",
	       project->tool ? project->tool : "", project->tool ? " project" : "");
	if (has_command)
		puts("Run it with `profrun`.");
	else if (project->program)
		printf("It measures %s. Add the arguments that it needs, and run `profrun`.\n",
		       project->program);
	else
		puts("No program was found, so put yours in place of " PLACEHOLDER_PROGRAM
		     ", and run `profrun`.");
}

static int run_init(const struct cli_args *args)
{
	const struct strlist *command = &args->after_dashes;
	if (args->operands.count)
		return cli_fail(EXIT_USAGE,
				"unexpected '%s'; put -- before the command to be measured",
				args->operands.items[0]);
	if (args->has_dashes && !(command->count && *command->items[0]))
		return cli_fail(EXIT_USAGE, "no program follows --");
	if (cli_has(args, "json"))
		return cli_fail(
			EXIT_USAGE,
			"init has no --json; `profrun check --json` prints a catalog as JSON");
	AUTO_ERROR struct error error = { 0 };
	AUTO_STRLIST struct strlist lanes = first_lanes(args);
	CLEANUP(project_free) struct project project = project_detect(strlist_words(command)[0]);
	AUTO_FREE char *text = first_catalog_text(&project, command, &lanes, &error);
	int status = text ? store(text) : cli_fail(EXIT_USAGE, "%s", error.message);
	if (status == EXIT_OK)
		print_next_step(&project, command->count);
	return status;
}

CLI_COMMAND(.name = "init", .rank = 10, .usage = "init [-- COMMAND [ARG...]]",
	    .summary = "Write a first " DEFAULT_CATALOG " for the project in this folder.",
	    .run = run_init)
