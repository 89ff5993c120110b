#include "core/cli/verify.h"

#include <string.h>

#include "core/cli/lanes_json.h"
#include "core/lane/descriptor.h"
#include "core/process/interrupt.h"
#include "core/verify/verify.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"

static bool read_options(const struct cli_args *args, const struct lane *lane,
			 struct pairs *options, struct error *error)
{
	AUTO_STRLIST struct strlist settings = { 0 };
	cli_values(args, "set", &settings);
	AUTO_FREE char *prefix = xasprintf("%s.", lane->name);
	for (size_t i = 0; i < settings.count; i++) {
		char *value = strchr(settings.items[i], '=');
		if (!value || !str_starts(settings.items[i], prefix))
			return error_set(error, "--set: '%s' is not %sOPTION=VALUE",
					 settings.items[i], prefix);
		*value++ = '\0';
		if (!lane_set_option(lane, options, settings.items[i] + strlen(prefix), value, NULL,
				     error))
			return false;
	}
	return true;
}

static int print_checks(const struct cli_args *args, const struct check_list *checks)
{
	if (cli_has(args, "json"))
		lanes_print_checks_json(checks);
	bool failed = false;
	for (const struct check *check = checks->items; check < checks->items + checks->count;
	     check++) {
		AUTO_FREE char *message = str_printable(check->message);
		failed |= check->result == CHECK_FAILED;
		if (!cli_has(args, "json"))
			printf("%-8s %-16s %s\n", check_result_names[check->result], check->name,
			       message);
	}
	return failed ? EXIT_FAILED : EXIT_OK;
}

int verify_command(const struct cli_args *args)
{
	static const char *const default_command[] = { "ls", "-l", "/usr", NULL };
	AUTO_FREE char *path = path_absolute(cli_value(args, "verify"));
	AUTO_ERROR struct error error = { 0 };
	AUTO_PAIRS struct pairs options = { 0 };
	struct lane *lane = descriptor_read(path, 10 * NS_PER_S, &error);
	struct verification verification = {
		.lane = lane,
		.options = &options,
		.argv = args->after_dashes.count ? strlist_words(&args->after_dashes)
						 : default_command,
		.sample = cli_value(args, "sample"),
	};
	interrupt_catch();
	CLEANUP(check_list_free) struct check_list checks = { 0 };
	bool checked = false;
	if (!lane)
		error_format(&error, "%s: %s", cli_value(args, "verify"), error.message);
	else if (read_options(args, lane, &options, &error))
		checked = verify_lane(&verification, &checks, &error);
	descriptor_free(lane);
	if (interrupt_pending())
		return 128 + interrupt_signal();
	return checked ? print_checks(args, &checks) : cli_fail(EXIT_USAGE, "%s", error.message);
}
