#include "core/view/export/export.h"

#include "core/cli/show.h"
#include "core/view/terminal/target.h"

static const struct format {
	const char *name;
	export_profile_function *write_profile;
	export_run_function *write_run;
	bool binary, only_times, wants_timeline;
} formats[] = {
	{ "folded", export_folded },
	{ "svg", export_svg },
	{ "pprof", export_pprof, .binary = true },
	{ "speedscope", export_speedscope },
	{ "callgrind", export_callgrind },
	{ "chrome", export_chrome, .wants_timeline = true },
	{ "firefox", export_firefox, .wants_timeline = true },
	{ "markdown", .write_run = export_markdown },
	{ "junit", .write_run = export_junit },
	{ "csv", .write_run = export_csv },
	{ "gbench", .write_run = export_gbench, .only_times = true },
	{ "hyperfine", .write_run = export_hyperfine, .only_times = true },
};

static const struct format *find_format(const char *typed, struct error *error)
{
	AUTO_STRLIST struct strlist names = { 0 };
	for (size_t i = 0; i < COUNT_OF(formats); i++) {
		if (typed && key_equal(typed, formats[i].name))
			return &formats[i];
		strlist_add(&names, formats[i].name);
	}
	AUTO_FREE char *list = strlist_join(&names, ", ");
	if (typed)
		error_format(error, "--format: '%s' is not one of %s", typed, list);
	else
		error_format(error, "export needs --format, with one of %s", list);
	return NULL;
}

static bool check_usage(const struct cli_args *args, const struct format *format,
			struct error *error)
{
	if (cli_has(args, "json"))
		return error_set(
			error,
			"export has no --json; `profrun show RUN --json` prints a run as JSON");
	if (format->write_run && (cli_has(args, "profile") || cli_has(args, "value")))
		return error_set(error,
				 "--profile and --value choose among stacks, and %s holds none",
				 format->name);
	if (format->write_run && (cli_has(args, "process") || cli_has(args, "thread")))
		return error_set(error,
				 "--process and --thread choose among stacks, and %s holds none",
				 format->name);
	if (format->wants_timeline && cli_has(args, "value"))
		return error_set(error,
				 "--value chooses a profile's column, and %s holds a timeline",
				 format->name);
	if (format->only_times && cli_has(args, "lane"))
		return error_set(error,
				 "-l chooses a lane, and %s holds no lane's figures; csv does",
				 format->name);
	if (format->binary && isatty(STDOUT_FILENO))
		return error_set(error, "%s is a binary format; send it to a file with > FILE",
				 format->name);
	return true;
}

static bool write_export(const struct cli_args *args, const struct format *format,
			 struct stored_run *run, const struct selection *selection,
			 struct error *error)
{
	struct screen aside = show_target(selection).aside;
	if (format->write_run) {
		struct export_source source = { run, selection };
		bool written = format->write_run(stdout, &source, error);
		fflush(stdout);
		caveat_groups_flush(&source.notes, &aside, 0);
		return written && caveat_groups_print_run(&aside, run, selection, error);
	}
	CLEANUP(choice_free) struct chosen_profile chosen = { 0 };
	const struct profile_request request = { cli_value(args, "profile"),
						 cli_value(args, "value"), show_label_filter(args),
						 format->wants_timeline };
	if (!choice_make(&chosen, run, selection, &request, error) ||
	    !format->write_profile(stdout, &chosen, error))
		return false;
	fflush(stdout);
	caveat_groups_flush(&chosen.caveats, &aside, 0);
	return true;
}

static int run_export(const struct cli_args *args)
{
	AUTO_ERROR struct error error = { 0 };
	AUTO_STORED_RUN struct stored_run run = { 0 };
	AUTO_SELECTION struct selection selection = { 0 };
	const struct format *format = find_format(cli_value(args, "format"), &error);
	if (!format || !check_usage(args, format, &error) ||
	    !show_open_run(args, &run, &selection, &error) ||
	    !write_export(args, format, &run, &selection, &error))
		return cli_fail(EXIT_USAGE, "%s", error.message);
	return EXIT_OK;
}

static const struct cli_flag flags[] = {
	{ "format", 'f', "FORMAT", "one of the formats above" },
	{ "workload", 'w', "GLOB", "only these workloads; may be repeated" },
	{ "variant", 0, "NAME", "only this variant" },
	{ "lane", 'l', "LANE", "only this lane" },
	{ "profile", 0, "NAME", "which profile or timeline, if the lane has several" },
	{ "value", 0, "COLUMN", "which of the profile's columns; the first by default" },
	{ NULL },
};

CLI_COMMAND(.name = "export", .rank = 80,
	    .usage = "export RUN --format folded|svg|pprof|speedscope|callgrind [OPTION...]\n"
		     "export RUN --format chrome|firefox [OPTION...]\n"
		     "export RUN --format markdown|junit|csv|gbench|hyperfine [OPTION...]",
	    .summary = "Write a stored run to stdout in another tool's format.", .flags = flags,
	    .more_flags = show_label_flags, .run = run_export)
