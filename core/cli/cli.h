/* What the commands share: registration, flags as a table, and messages. */
#ifndef CORE_CLI_CLI_H
#define CORE_CLI_CLI_H

#include "lib/base/error.h"
#include "lib/base/list.h"

#define DEFAULT_CATALOG "profrun.yaml"

enum exit_status { EXIT_OK, EXIT_FAILED, EXIT_USAGE, EXIT_REGRESSION };

struct cli_flag {
	const char *name; /* NULL ends a table */
	char letter; /* or 0 */
	const char *value; /* what to call its value in the help; NULL for a switch */
	const char *help;
};

/* The command line, checked against the command's flags and the common ones. */
struct cli_args {
	struct pairs flags; /* in order, with repeats; a switch's value is "" */
	struct strlist operands; /* before any "--" */
	struct strlist after_dashes;
	bool has_dashes;
};

struct cli_command {
	const char *name;
	int rank; /* its place in the help */
	const char *usage; /* what follows "profrun "; a line for each form */
	const char *summary;
	const struct cli_flag *flags, *more_flags, *last_flags; /* any may be NULL */
	/* Flags of a shared table that run only refuses, and that the help leaves out. */
	const char *const *refused_flags;
	/* Leaves flags that it does not know among the operands, in order, for run to read. */
	bool keeps_unknown_flags;
	int (*run)(const struct cli_args *args);
	void (*add_help)(const struct cli_args *args); /* prints more after the flags; or NULL */
};

void cli_register(const struct cli_command *command);

/* Each command is one file that ends with this. */
#define CLI_COMMAND(...) \
	__attribute__((constructor)) static void register_command(void) \
	{ \
		static const struct cli_command command = { __VA_ARGS__ }; \
		cli_register(&command); \
	}

/* --json, -q, -v, --log-level, --color, --lane-path, --help and --version. */
extern const struct cli_flag cli_common_flags[];

/* Also applies -q, -v, --log-level and --color. argv starts at the first word to read. */
bool cli_parse(const struct cli_command *command, char **argv, struct cli_args *args,
	       struct error *error);
void cli_args_free(struct cli_args *args);
const char *cli_value(const struct cli_args *args, const char *flag); /* the last given, or NULL */
bool cli_has(const struct cli_args *args, const char *flag);
void cli_values(const struct cli_args *args, const char *flag, struct strlist *values);

enum log_level { LOG_LEVEL_ERROR, LOG_LEVEL_WARNING, LOG_LEVEL_INFO, LOG_LEVEL_DEBUG };
bool cli_logs(enum log_level level);
/* One message to stderr. Control characters other than line ends are made harmless. */
void cli_log(enum log_level level, const char *format, ...) PRINTF_LIKE(2);
/* Logs an error and gives `status`. */
int cli_fail(int status, const char *format, ...) PRINTF_LIKE(2);
bool cli_color(FILE *stream);

#endif
