#include "core/cli/preflight.h"

#include <search.h>
#include <string.h>

#include "core/cli/cli.h"
#include "core/lane/capture.h"
#include "lib/base/file.h"

struct checker {
	const struct catalog *catalog;
	void *seen; /* a tree of texts, so that nothing is planned or said twice */
	size_t error_count;
	bool with_warnings;
};

static int compare_texts(const void *a, const void *b)
{
	return strcmp(a, b);
}

static bool is_new(struct checker *checker, const char *text)
{
	if (tfind(text, &checker->seen, compare_texts))
		return false;
	tsearch(xstrdup(text), &checker->seen, compare_texts);
	return true;
}

PRINTF_LIKE(4)
static void report(struct checker *checker, const struct workload_spec *spec, enum log_level level,
		   const char *format, ...)
{
	va_list args;
	va_start(args, format);
	AUTO_FREE char *message = xvasprintf(format, args);
	va_end(args);
	checker->error_count += level == LOG_LEVEL_ERROR;
	if ((level != LOG_LEVEL_ERROR && !checker->with_warnings) || !is_new(checker, message))
		return;
	if (spec->line)
		cli_log(level, "%s:%u:%u: %s", checker->catalog->path, spec->line, spec->column,
			message);
	else
		cli_log(level, "%s", message);
}

static void plan_lane(struct checker *checker, const struct workload_spec *spec,
		      const struct lane_use *use, const struct launch *launch)
{
	AUTO_TEXT struct text identity = { 0 };
	text_add(&identity, use->lane->name);
	EACH(option, use->options)
		text_addf(&identity, "\n%s=%s", option->name, option->value);
	if (!is_new(checker, identity.data))
		return;
	AUTO_PAIRS struct pairs facts = { 0 };
	pairs_set(&facts, "scope", spec->shell ? "shell" : "direct");
	pairs_set(&facts, "cwd", launch->cwd);
	struct capture *capture = capture_new(&(struct capture_request){
		.lane = use->lane,
		.options = &use->options,
		.run_directory = checker->catalog->directory,
		.artifact_root = "workloads/check",
		.facts = &facts,
		.workload_timeout_ns = spec->timeout_ns,
		.dry_run = true,
	});
	const char *reason = capture_reason(capture);
	if (capture_state(capture) == PROFRUN_BAD_OPTION)
		report(checker, spec, LOG_LEVEL_ERROR, "lane '%s': %s", use->lane->name,
		       reason ? reason : "it refuses its options");
	else if (capture_state(capture) != PROFRUN_OK)
		report(checker, spec, LOG_LEVEL_WARNING, "lane '%s' cannot work here: %s",
		       use->lane->name, reason ? reason : "it gives no reason");
	capture_free(capture);
}

/* Why a program was not found, where the way it was typed shows that. Else NULL. */
static char *explain_slip(const struct launch *launch)
{
	const char *word = launch->argv.items[0], *path = pairs_get(&launch->env, "PATH");
	AUTO_FREE char *program = path_find_program(word, path, launch->cwd);
	if (program)
		return NULL;
	AUTO_FREE char *first = xstrndup(word, strcspn(word, " ")), *here = path_join(".", word);
	AUTO_FREE char *first_program = path_find_program(first, path, launch->cwd);
	AUTO_FREE char *program_here = path_find_program(here, path, launch->cwd);
	if (program_here && !strchr(word, '/'))
		return xasprintf("'%s' is not on PATH; write ./%s", word, word);
	if (first_program)
		return xasprintf("'%s' is taken for one program's name; give each word by itself",
				 word);
	if (word[0] == '-')
		return xasprintf("'%s' is no program; profrun's options go before --, and each "
				 "command to compare needs quotes around it",
				 word);
	if (word[strcspn(word, "=/")] == '=')
		return xasprintf("'%s' is no program; to set a variable, put env before it", word);
	return NULL;
}

/* No hook can make the program of a command line, so nothing is gained by starting. */
static void check_typed_command(struct checker *checker, const struct workload_spec *spec,
				const struct launch *launch)
{
	AUTO_FREE char *slip = explain_slip(launch);
	if (slip)
		report(checker, spec, LOG_LEVEL_ERROR, "%s", slip);
}

static void check_files(struct checker *checker, const struct workload_spec *spec,
			const struct launch *launch)
{
	AUTO_FREE char *program = path_find_program(launch->argv.items[0],
						    pairs_get(&launch->env, "PATH"), launch->cwd);
	AUTO_FREE char *slip = program ? NULL : explain_slip(launch);
	if (!file_is_directory(launch->cwd))
		report(checker, spec, LOG_LEVEL_WARNING, "cwd: there is no folder %s", launch->cwd);
	else if (slip)
		report(checker, spec, LOG_LEVEL_WARNING, "command: %s", slip);
	else if (!program)
		report(checker, spec, LOG_LEVEL_WARNING, "command: there is no program '%s' to run",
		       launch->argv.items[0]);
	if (!file_exists(launch->stdin_path))
		report(checker, spec, LOG_LEVEL_WARNING, "stdin: there is no file %s",
		       launch->stdin_path);
}

bool preflight_check(const struct catalog *catalog, bool with_warnings)
{
	struct checker checker = { .catalog = catalog, .with_warnings = with_warnings };
	for (size_t i = 0; i < catalog->workload_count; i++) {
		const struct workload_spec *spec = catalog->workloads[i].spec;
		CLEANUP(launch_free) struct launch launch = { 0 };
		workload_launch(&catalog->workloads[i], NULL, &launch);
		if (!catalog->path)
			check_typed_command(&checker, spec, &launch);
		/* A hook may make what is missing now. */
		if (with_warnings && (catalog->path || !checker.error_count) && !launch.setup &&
		    !launch.prepare && !launch.uses_scratch)
			check_files(&checker, spec, &launch);
		for (size_t lane = 0; lane < spec->lane_count; lane++)
			plan_lane(&checker, spec, &spec->lanes[lane], &launch);
	}
	tdestroy(checker.seen, free);
	return preflight_check_gates(catalog, with_warnings) && !checker.error_count;
}
