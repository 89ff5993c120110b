#include "core/cli/cli.h"

#include <getopt.h>
#include <string.h>

#include "lib/base/text.h"

const struct cli_flag cli_common_flags[] = {
	{ "json", 0, NULL, "print the results as JSON" },
	{ "lane-path", 0, "DIR", "look for lanes here first; also PROFRUN_LANE_PATH" },
	{ "quiet", 'q', NULL, "print only results and errors" },
	{ "verbose", 'v', NULL, "also print each command as it runs" },
	{ "log-level", 0, "LEVEL", "error, warning, info (the default) or debug" },
	{ "color", 0, "WHEN", "auto (the default), always or never; NO_COLOR is obeyed" },
	{ "help", 'h', NULL, "print this help" },
	{ "version", 0, NULL, "print the version" },
	{ NULL },
};

enum { COLOR_AUTO, COLOR_ALWAYS, COLOR_NEVER };
enum { FLAG_CAPACITY = 64, FIRST_LONG_CODE = 256, OPERAND_CODE = 1 };

static int log_level = LOG_LEVEL_INFO, color_choice = COLOR_AUTO;

struct flag_set {
	struct option options[FLAG_CAPACITY + 1];
	const char *names[FLAG_CAPACITY + 1];
	char letters[2 * FLAG_CAPACITY + 3];
	size_t count;
};

static void add_flags(struct flag_set *set, const struct cli_flag *flag)
{
	for (; flag && flag->name && set->count < FLAG_CAPACITY; flag++) {
		int code = flag->letter ? flag->letter : FIRST_LONG_CODE + (int)set->count;
		set->names[set->count] = flag->name;
		set->options[set->count++] =
			(struct option){ flag->name, flag->value ? required_argument : no_argument,
					 NULL, code };
		if (flag->letter)
			set->letters[strlen(set->letters)] = flag->letter;
		if (flag->letter && flag->value)
			set->letters[strlen(set->letters)] = ':';
	}
}

static const char *flag_name(const struct flag_set *set, int code)
{
	for (size_t i = 0; i < set->count; i++)
		if (set->options[i].val == code)
			return set->names[i];
	return NULL;
}

/* getopt_long takes any unique prefix, which a flag added later would break. */
static bool is_unknown_long_flag(const struct flag_set *set, const char *word)
{
	if (!str_starts(word, "--") || !word[2])
		return false;
	AUTO_FREE char *name = xstrndup(word + 2, strcspn(word + 2, "="));
	for (size_t i = 0; i < set->count; i++)
		if (str_equal(name, set->names[i]))
			return false;
	return true;
}

static bool refuse_flag(const struct flag_set *set, const char *word, struct error *error)
{
	AUTO_FREE char *typed = xstrndup(word, strcspn(word, "="));
	const char *nearest = str_nearest(typed + strspn(typed, "-"), set->names);
	if (nearest)
		return error_set(error, "unknown option %s; did you mean --%s?", typed, nearest);
	return error_set(error, "unknown option %s; --help lists them", typed);
}

static bool choose(const struct cli_args *args, const char *flag, const char *choices, int *chosen,
		   struct error *error)
{
	const char *value = cli_value(args, flag);
	AUTO_STRLIST struct strlist words = { 0 };
	strlist_add_split(&words, choices, ',');
	for (size_t i = 0; value && i < words.count; i++) {
		if (key_equal(value, words.items[i])) {
			*chosen = (int)i;
			return true;
		}
	}
	return !value || error_set(error, "--%s: '%s' is not one of %s", flag, value, choices);
}

/* In `profrun -r 3 ./app -x`, the fault is not the -x. */
static bool explain_missing_dashes(const struct cli_command *command, const struct cli_args *args,
				   struct error *error)
{
	if (args->operands.count && str_equal(command->name, "run"))
		error_format(error, "unexpected '%s'; put -- before the command to be run",
			     args->operands.items[0]);
	return false;
}

static bool apply_common_flags(const struct cli_args *args, struct error *error)
{
	if (cli_has(args, "quiet"))
		log_level = LOG_LEVEL_ERROR;
	if (cli_has(args, "verbose"))
		log_level = LOG_LEVEL_DEBUG;
	return choose(args, "log-level", "error, warning, info, debug", &log_level, error) &&
	       choose(args, "color", "auto, always, never", &color_choice, error);
}

static bool read_flag(const struct flag_set *set, int code, const char *word, struct cli_args *args,
		      struct error *error)
{
	if (code == ':')
		return error_set(error, "--%s needs a value", flag_name(set, optopt));
	if (code == '?' && flag_name(set, optopt))
		return error_set(error, "--%s takes no value", flag_name(set, optopt));
	if (code == '?')
		return refuse_flag(set, word, error);
	*ARRAY_ADD(args->flags.items, args->flags.count) =
		(struct pair){ xstrdup(flag_name(set, code)), xstrdup(optarg ? optarg : "") };
	return true;
}

static bool read_words(const struct cli_command *command, char **argv, struct cli_args *args,
		       struct error *error)
{
	struct flag_set set = { .letters = "-:" };
	add_flags(&set, command->flags);
	add_flags(&set, command->more_flags);
	add_flags(&set, command->last_flags);
	add_flags(&set, cli_common_flags);

	argv--; /* getopt passes over the first word */
	int argc = 1;
	while (argv[argc])
		argc++;
	getopt_long(1, argv, set.letters, set.options, NULL); /* makes it read the "-" mode */
	while (optind < argc) {
		const char *word = argv[optind];
		if (is_unknown_long_flag(&set, word)) {
			if (!command->keeps_unknown_flags)
				return refuse_flag(&set, word, error);
			strlist_add(&args->operands, argv[optind++]);
			continue;
		}
		int code = getopt_long(argc, argv, set.letters, set.options, NULL);
		if (code == -1) {
			args->has_dashes = true;
			strlist_add_all(&args->after_dashes, (const char *const *)argv + optind);
			break;
		}
		if (code == OPERAND_CODE)
			strlist_add(&args->operands, optarg);
		else if (!read_flag(&set, code, word, args, error))
			return false;
	}
	return true;
}

bool cli_parse(const struct cli_command *command, char **argv, struct cli_args *args,
	       struct error *error)
{
	return read_words(command, argv, args, error)
		       ? apply_common_flags(args, error)
		       : explain_missing_dashes(command, args, error);
}

void cli_args_free(struct cli_args *args)
{
	pairs_free(&args->flags);
	strlist_free(&args->operands);
	strlist_free(&args->after_dashes);
}

const char *cli_value(const struct cli_args *args, const char *flag)
{
	for (size_t i = args->flags.count; i-- > 0;)
		if (str_equal(args->flags.items[i].name, flag))
			return args->flags.items[i].value;
	return NULL;
}

bool cli_has(const struct cli_args *args, const char *flag)
{
	return cli_value(args, flag) != NULL;
}

void cli_values(const struct cli_args *args, const char *flag, struct strlist *values)
{
	for (size_t i = 0; i < args->flags.count; i++)
		if (str_equal(args->flags.items[i].name, flag))
			strlist_add(values, args->flags.items[i].value);
}

bool cli_logs(enum log_level level)
{
	return (int)level <= log_level;
}

__attribute__((format(printf, 2, 0))) static void log_message(enum log_level level,
							      const char *format, va_list args)
{
	static const char *const prefixes[] = { "profrun: ", "profrun: warning: ", "", "" };
	if (!cli_logs(level))
		return;
	AUTO_FREE char *message = xvasprintf(format, args);
	AUTO_TEXT struct text shown = { 0 };
	text_add(&shown, prefixes[level]);
	for (char *rest = message, *line; (line = strsep(&rest, "\n"));) {
		AUTO_FREE char *printable = str_printable(line);
		text_addf(&shown, "%s\n", printable);
	}
	fflush(stdout);
	fputs(shown.data, stderr);
}

void cli_log(enum log_level level, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	log_message(level, format, args);
	va_end(args);
}

int cli_fail(int status, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	log_message(LOG_LEVEL_ERROR, format, args);
	va_end(args);
	return status;
}

bool cli_color(FILE *stream)
{
	if (color_choice != COLOR_AUTO)
		return color_choice == COLOR_ALWAYS;
	const char *no_color = getenv("NO_COLOR");
	return !(no_color && *no_color) && !str_equal(getenv("TERM"), "dumb") &&
	       isatty(fileno(stream));
}
