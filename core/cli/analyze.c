/* profrun analyze: plan and summarize on a capture made elsewhere. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>

#include "core/cli/catalog_flags.h"
#include "core/cli/lanes.h"
#include "core/cli/show.h"
#include "core/lane/capture.h"
#include "core/lane/option.h"
#include "core/view/terminal/lane.h"
#include "core/view/terminal/target.h"
#include "lib/base/file.h"
#include "lib/base/units.h"

struct analysis {
	const struct cli_args *args;
	const struct lane *lane;
	const char *file; /* as typed */
	struct pairs options;
	size_t rows; /* 0 for the headline */
	char *directory;
	bool is_temporary;
	char *copy; /* of a file that only this process can read */
};

static volatile sig_atomic_t caught_signal;

static void note_signal(int number)
{
	caught_signal = number;
}

static bool was_interrupted(void)
{
	return caught_signal != 0;
}

/* So that the temporary folder is removed. One that is ignored, as under nohup, stays so. */
static void catch_signals(void)
{
	static const int numbers[] = { SIGINT, SIGTERM, SIGHUP };
	struct sigaction action = { .sa_handler = note_signal }, earlier;
	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		if (sigaction(numbers[i], NULL, &earlier) == 0 && earlier.sa_handler != SIG_IGN)
			sigaction(numbers[i], &action, NULL);
}

/* A list grows with each use of its flag. */
static bool set_option(struct analysis *analysis, const struct lane_option *option,
		       const char *value, struct error *error)
{
	AUTO_FREE char *earlier = xstrdup(pairs_get(&analysis->options, option->name));
	if (!lane_set_option(analysis->lane, &analysis->options, option->name, value, NULL, error))
		return false;
	if (earlier && option->type == PROFRUN_LIST) {
		AUTO_FREE char *both =
			xasprintf("%s\n%s", earlier, pairs_get(&analysis->options, option->name));
		pairs_set(&analysis->options, option->name, both);
	}
	return true;
}

/* A switch needs no value, so the word after it may be the file. */
static bool takes_word(const struct analysis *analysis, const struct lane_option *option,
		       const char *word)
{
	bool truth;
	if (!word || str_starts(word, "--"))
		return false;
	return option->type != PROFRUN_BOOL ||
	       (units_parse_bool(word, &truth, NULL) && (analysis->file || !file_exists(word)));
}

/* Reads the flag at `*word`, and leaves that at the last word used. */
static bool read_lane_flag(struct analysis *analysis, const char *const **word, struct error *error)
{
	const char *flag = **word + 2, *equals = strchr(flag, '=');
	AUTO_FREE char *name = xstrndup(flag, strcspn(flag, "="));
	if (!equals && str_starts(name, "no-") && !option_find(analysis->lane, name, NULL)) {
		const struct lane_option *negated = option_find(analysis->lane, name + 3, NULL);
		if (negated && negated->type == PROFRUN_BOOL)
			return set_option(analysis, negated, "no", error);
	}
	const struct lane_option *option = option_find(analysis->lane, name, error);
	if (!option)
		return false;
	if (equals)
		return set_option(analysis, option, equals + 1, error);
	if (takes_word(analysis, option, (*word)[1]))
		return set_option(analysis, option, *++*word, error);
	if (option->type == PROFRUN_BOOL)
		return set_option(analysis, option, "yes", error);
	return error_set(error, "--%s needs a value", name);
}

static bool set_file(struct analysis *analysis, const char *word, struct error *error)
{
	if (analysis->file)
		return error_set(error, "analyze reads one file, and was given '%s' and '%s'",
				 analysis->file, word);
	analysis->file = word;
	return true;
}

static bool read_words(struct analysis *analysis, struct lane_registry *registry,
		       struct error *error)
{
	const char *const *word = strlist_words(&analysis->args->operands);
	if (!*word || str_starts(*word, "--"))
		return error_set(error, "analyze needs a lane first: profrun analyze LANE FILE");
	analysis->lane = lane_registry_find(registry, *word, error);
	if (!analysis->lane)
		return false;
	while (*++word)
		if (str_starts(*word, "--") ? !read_lane_flag(analysis, &word, error)
					    : !set_file(analysis, *word, error))
			return false;
	for (word = strlist_words(&analysis->args->after_dashes); *word; word++)
		if (!set_file(analysis, *word, error))
			return false;
	return analysis->file || error_set(error, "analyze needs a file: profrun analyze %s FILE",
					   analysis->lane->name);
}

static bool has_entries(const char *path)
{
	DIR *directory = opendir(path);
	if (!directory)
		return false;
	size_t count = 0;
	while (count <= 2 && readdir(directory))
		count++;
	closedir(directory);
	return count > 2;
}

static bool make_directory(struct analysis *analysis, struct error *error)
{
	const char *chosen = cli_value(analysis->args, "output");
	if (chosen) {
		analysis->directory = path_absolute(chosen);
		if (!chosen[0] || has_entries(chosen))
			return error_set(error, "--output: '%s' must be a new or empty folder",
					 chosen);
		return directory_make(analysis->directory, error);
	}
	/* Lanes spill large files, and /tmp is often held in memory. */
	const char *base = getenv("TMPDIR");
	if (!base || !base[0])
		base = access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
	AUTO_FREE char *pattern = path_join(base, "profrun-analyze-XXXXXX");
	analysis->directory = path_absolute(pattern);
	analysis->is_temporary = mkdtemp(analysis->directory) != NULL;
	return analysis->is_temporary || error_errno(error, "cannot make a folder in %s", base);
}

#define PIPE_SIZE_LIMIT (INT64_C(4) << 30)

/* On failure errno is set: to EFBIG, past the limit. */
static bool copy_stream(int from, int to, int64_t limit)
{
	char chunk[65536];
	ssize_t got;
	while ((got = read(from, chunk, sizeof chunk)) > 0) {
		if ((limit -= got) < 0)
			errno = EFBIG;
		if (limit < 0 || was_interrupted() || !fd_write_all(to, chunk, (size_t)got))
			return false;
	}
	return got == 0;
}

/* A worker inherits no descriptor and may read its input twice, so a pipe is copied first. */
static bool open_input(struct analysis *analysis, struct error *error)
{
	const char *file = analysis->file;
	bool is_stdin = str_equal(file, "-") || str_equal(file, "/dev/stdin");
	AUTO_CLOSE int input = is_stdin ? dup(STDIN_FILENO) : open(file, O_RDONLY);
	struct stat status;
	if (input < 0 || fstat(input, &status) != 0)
		return error_errno(error, "cannot read %s", file);
	if (!make_directory(analysis, error))
		return false;
	bool is_descriptor =
		is_stdin || str_starts(file, "/dev/fd/") || str_starts(file, "/proc/self/");
	if (!is_descriptor && !S_ISFIFO(status.st_mode))
		return true;
	analysis->copy = path_join(analysis->directory, ".input");
	AUTO_CLOSE int copy = open(analysis->copy, O_WRONLY | O_CREAT | O_EXCL, 0600);
	if (copy >= 0 && copy_stream(input, copy, PIPE_SIZE_LIMIT))
		return true;
	if (errno == EFBIG)
		return error_set(error, "%s: too large for a pipe (4 GiB); save it to a file",
				 file);
	return error_errno(error, "cannot copy %s to %s", file, analysis->directory);
}

/* A failed write is left on the stream, for main to find. */
static bool print_file(const char *path, struct error *error)
{
	AUTO_FCLOSE FILE *file = fopen(path, "re");
	char chunk[65536];
	for (size_t got; file && !ferror(stdout) && !was_interrupted() &&
			 (got = fread(chunk, 1, sizeof chunk, file));)
		fwrite(chunk, 1, got, stdout);
	return (file && !ferror(file)) || error_errno(error, "cannot read %s", path);
}

/* A message names the input as the user did, and not by the path that the lane was given. */
static void log_caveat(const struct analysis *analysis, enum log_level level, const char *kind,
		       const char *message)
{
	AUTO_FREE char *given = path_absolute(analysis->copy ? analysis->copy : analysis->file);
	AUTO_TEXT struct text shown = { 0 };
	for (const char *at; (at = strstr(message, given)); message = at + strlen(given)) {
		text_add_bytes(&shown, message, (size_t)(at - message));
		text_add(&shown,
			 str_equal(analysis->file, "-") ? "(standard input)" : analysis->file);
	}
	cli_log(level, "%s%s [%s]", text_string(&shown), message, kind);
}

static bool print_results(const struct analysis *analysis, const struct capture *capture,
			  struct record_capture *record, struct error *error)
{
	enum profrun_state state = capture_state(capture);
	if (cli_has(analysis->args, "json")) {
		AUTO_FREE char *path = path_join(analysis->directory, record->summary_path);
		return print_file(path, error);
	}
	if (state != PROFRUN_OK && state != PROFRUN_EVIDENCE_INVALID)
		return true;
	if (capture_report_path(capture))
		return print_file(capture_report_path(capture), error);
	struct screen screen = show_target(NULL).results;
	AUTO_CAVEAT_GROUPS struct caveat_groups found = { 0 };
	const struct lane_view view = {
		&screen, 0, analysis->directory, "--rows all shows them", analysis->rows, &found
	};
	if (state == PROFRUN_OK && !lane_print(&view, record, error))
		return false;
	EACH(group, found)
		caveat_add(&record->caveats, group->kind, "%s", group->message);
	return true;
}

static int exit_status_of(const struct capture *capture)
{
	enum profrun_state state = capture_state(capture);
	if (state == PROFRUN_OK)
		return EXIT_OK;
	bool input_is_bad = state == PROFRUN_TOOL_FAILED && !capture_is_faulty(capture);
	return input_is_bad || state == PROFRUN_BAD_OPTION ? EXIT_USAGE : EXIT_FAILED;
}

static int report(const struct analysis *analysis, struct capture *capture)
{
	AUTO_ERROR struct error error = { 0 };
	AUTO_RECORD_CAPTURE struct record_capture *record = capture_result(capture, &error);
	if (was_interrupted())
		return EXIT_FAILED;
	if (!record || !print_results(analysis, capture, record, &error))
		return cli_fail(EXIT_FAILED, "%s", error.message);
	int status = exit_status_of(capture);
	EACH(caveat, record->caveats)
		log_caveat(analysis,
			   status && caveat == record->caveats.items ? LOG_LEVEL_ERROR
								     : LOG_LEVEL_WARNING,
			   caveat->kind, caveat->message);
	return status;
}

static int analyze(struct analysis *analysis, struct lane_registry *registry)
{
	AUTO_ERROR struct error error = { 0 };
	if (!read_words(analysis, registry, &error) ||
	    !show_read_row_count(analysis->args, "rows", &analysis->rows, &error))
		return cli_fail(EXIT_USAGE, "%s", error.message);
	catch_signals();
	if (!open_input(analysis, &error))
		return was_interrupted() ? EXIT_FAILED : cli_fail(EXIT_USAGE, "%s", error.message);

	AUTO_PAIRS struct pairs facts = { 0 };
	AUTO_FREE char *cwd = path_absolute("");
	pairs_set(&facts, "cwd", cwd);
	struct capture *capture = capture_new(&(struct capture_request){
		.lane = analysis->lane,
		.options = &analysis->options,
		.run_directory = analysis->directory,
		.input = analysis->copy ? analysis->copy : analysis->file,
		.facts = &facts,
		.cancelled = was_interrupted,
	});
	int status = report(analysis, capture);
	capture_free(capture);
	return status;
}

static int run(const struct cli_args *args)
{
	struct lane_registry *registry = catalog_flags_registry(args);
	struct analysis analysis = { .args = args };
	int status = analyze(&analysis, registry);
	if (analysis.copy)
		unlink(analysis.copy);
	if (analysis.is_temporary)
		tree_remove(analysis.directory, NULL);
	free(analysis.copy);
	free(analysis.directory);
	pairs_free(&analysis.options);
	lane_registry_free(registry);
	return was_interrupted() ? 128 + caught_signal : status;
}

static void add_help(const struct cli_args *args)
{
	if (!args->operands.count)
		return;
	struct lane_registry *registry = catalog_flags_registry(args);
	const struct lane *lane = lane_registry_find(registry, args->operands.items[0], NULL);
	if (lane) {
		printf("\nOptions of the %s lane, each given as --NAME VALUE:\n", lane->name);
		lanes_print_options(lane, 2);
	}
	lane_registry_free(registry);
}

static const struct cli_flag flags[] = {
	{ "output", 'o', "DIR", "keep the lane's files in this new or empty folder" },
	{ "rows", 0, "N", "show every table and profile, with this many rows, or all" },
	{ NULL },
};

CLI_COMMAND(.name = "analyze", .rank = 40, .usage = "analyze LANE FILE [--OPTION VALUE...]",
	    .summary = "Summarise a capture made elsewhere, with a lane's options as flags.",
	    .flags = flags, .keeps_unknown_flags = true, .run = run, .add_help = add_help)
