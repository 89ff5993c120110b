/* profrun lanes: the lanes, their options, and whether each works on this host. */
#include "core/cli/lanes.h"

#include <string.h>

#include "core/cli/catalog_flags.h"
#include "core/cli/verify.h"
#include "core/lane/capture.h"
#include "core/lane/option.h"
#include "lib/base/file.h"

/* Whatever a lane says about itself may hold control characters. */
PRINTF_LIKE(1) static void print_line(const char *format, ...)
{
	va_list args;
	va_start(args, format);
	AUTO_FREE char *line = xvasprintf(format, args);
	va_end(args);
	AUTO_FREE char *printable = str_printable(line);
	puts(printable);
}

static const char *status_of(const struct capture *capture)
{
	switch (capture_state(capture)) {
	case PROFRUN_OK:
		return "ready";
	case PROFRUN_BAD_OPTION:
		return "needs_options";
	case PROFRUN_TOOL_MISSING:
		return "unavailable";
	default:
		return "broken";
	}
}

/* Runs plan with the default options, which writes nothing. */
static void add_host_check(json_object *entry, const struct lane *lane)
{
	AUTO_FREE char *cwd = path_absolute("");
	AUTO_PAIRS struct pairs facts = { 0 };
	pairs_set(&facts, "cwd", cwd);
	struct capture *capture = capture_new(&(struct capture_request){
		.lane = lane, .run_directory = cwd, .facts = &facts, .dry_run = true });
	AUTO_JSON json_object *record = capture_finish(capture, NULL);
	json_set_string(entry, "status", lane->offline_only ? "offline_only" : status_of(capture));
	json_set_string(entry, "tool", capture_tool(capture).name);
	json_set_string(entry, "tool_version", capture_tool(capture).value);
	json_set(entry, "caveats", json_object_get(json_get(record, "caveats")));
	capture_free(capture);
}

static json_object *describe_option(const struct lane_option *option)
{
	json_object *entry = json_object_new_object();
	json_set_string(entry, "name", option->name);
	json_set_string(entry, "type", option_type_name(option->type));
	json_set_string(entry, "default", option->fallback);
	json_set_string(entry, "allowed", option->allowed);
	json_set_string(entry, "help", option->help);
	return entry;
}

static json_object *describe_options(const struct lane *lane)
{
	json_object *options = json_object_new_array();
	for (size_t i = 0; i < lane->option_count; i++)
		json_push(options, describe_option(&lane->options[i]));
	return options;
}

static json_object *describe_lane(const struct lane *lane, const struct lane *winner)
{
	json_object *entry = json_object_new_object();
	json_set_string(entry, "name", lane->name);
	json_set_string(entry, "version", lane->version);
	json_set_string(entry, "summary", lane->summary);
	json_set_string(entry, "path", lane->path);
	if (lane == winner) {
		add_host_check(entry, lane);
	} else {
		json_set_string(entry, "status", "shadowed");
		json_set_string(entry, "shadowed_by", winner ? winner->path : NULL);
		json_ensure_array(entry, "caveats");
	}
	json_set(entry, "options", describe_options(lane));
	return entry;
}

/* With `wanted`, only the lanes of that name. */
static json_object *survey(struct lane_registry *registry, const struct lane *wanted)
{
	json_object *found = json_object_new_object();
	json_set_string(found, "schema", "profrun.lanes/v1");
	json_object *lanes = json_ensure_array(found, "lanes");
	json_object *unloadable = json_ensure_array(found, "unloadable");
	const struct lane_file *file;
	for (size_t i = 0; (file = lane_registry_file(registry, i)); i++) {
		if (file->lane && (!wanted || key_equal(file->lane->name, wanted->name))) {
			const struct lane *winner =
				lane_registry_find(registry, file->lane->name, NULL);
			json_push(lanes, describe_lane(file->lane, winner));
		} else if (!file->lane && !wanted) {
			json_object *entry = json_object_new_object();
			json_set_string(entry, "path", file->path);
			json_set_string(entry, "reason", file->problem);
			json_push(unloadable, entry);
		}
	}
	return found;
}

static int widest(json_object *entries, const char *key)
{
	size_t width = 0;
	JSON_EACH(entry, entries) {
		size_t length = strlen(json_get_string_or(entry, key, ""));
		width = length > width ? length : width;
	}
	return (int)width;
}

static void print_option(json_object *option, int name_width, int indent)
{
	const char *fallback = json_get_string(option, "default");
	const char *allowed = json_get_string(option, "allowed");
	AUTO_TEXT struct text notes = { 0 };
	if (allowed)
		text_addf(&notes, " (%s%s", allowed, fallback ? "; " : ")");
	if (fallback)
		text_addf(&notes, "%sdefault %s)", allowed ? "" : " (",
			  fallback[0] ? fallback : "''");
	print_line("%*s%-*s  %-8s  %s%s", indent, "", name_width, json_get_string(option, "name"),
		   json_get_string_or(option, "type", ""), json_get_string_or(option, "help", ""),
		   text_string(&notes));
}

void lanes_print_options(const struct lane *lane, int indent)
{
	AUTO_JSON json_object *options = describe_options(lane);
	JSON_EACH(option, options)
		print_option(option, widest(options, "name"), indent);
}

static void print_findings(json_object *lane, int indent)
{
	if (str_equal(json_get_string(lane, "status"), "shadowed"))
		print_line("%*s%s is not used: %s comes first", indent, "",
			   json_get_string(lane, "path"),
			   json_get_string_or(lane, "shadowed_by", "a file that cannot be loaded"));
	JSON_EACH(caveat, json_get(lane, "caveats"))
		print_line("%*s%s", indent, "", json_get_string(caveat, "message"));
}

static void print_in_full(json_object *lane)
{
	print_line("%s%s%s: %s", json_get_string(lane, "name"),
		   json_get_string(lane, "version") ? " " : "",
		   json_get_string_or(lane, "version", ""), json_get_string(lane, "summary"));
	print_line("  file    %s", json_get_string(lane, "path"));
	if (json_get_string(lane, "tool"))
		print_line("  tool    %s %s", json_get_string(lane, "tool"),
			   json_get_string_or(lane, "tool_version", ""));
	print_line("  status  %s", json_get_string(lane, "status"));
	print_findings(lane, 10);
	print_line("  options");
	JSON_EACH(option, json_get(lane, "options"))
		print_option(option, widest(json_get(lane, "options"), "name"), 4);
}

static void print_overview(json_object *found)
{
	json_object *lanes = json_get(found, "lanes");
	int name_width = widest(lanes, "name"), status_width = widest(lanes, "status");
	int indent = name_width + status_width + 4;
	JSON_EACH(lane, lanes) {
		print_line("%-*s  %-*s  %s", name_width, json_get_string(lane, "name"),
			   status_width, json_get_string(lane, "status"),
			   json_get_string(lane, "summary"));
		print_findings(lane, indent);
		AUTO_STRLIST struct strlist names = { 0 };
		JSON_EACH(option, json_get(lane, "options"))
			strlist_add(&names, json_get_string(option, "name"));
		AUTO_FREE char *listed = strlist_join(&names, ", ");
		print_line("%*soptions: %s", indent, "", listed);
	}
	JSON_EACH(file, json_get(found, "unloadable"))
		print_line("cannot load %s: %s", json_get_string(file, "path"),
			   json_get_string(file, "reason"));
	cli_log(LOG_LEVEL_INFO, json_length(lanes)
					? "`profrun lanes LANE` explains a lane's options."
					: "No lane was found; --lane-path adds a folder.");
}

static int list(const struct cli_args *args, struct lane_registry *registry)
{
	AUTO_ERROR struct error error = { 0 };
	const struct lane *wanted = NULL;
	if (args->operands.count > 1 || args->after_dashes.count)
		return cli_fail(EXIT_USAGE, "lanes takes at most one name: profrun lanes [LANE]");
	if (args->operands.count) {
		wanted = lane_registry_find(registry, args->operands.items[0], &error);
		if (!wanted)
			return cli_fail(EXIT_USAGE, "%s", error.message);
	}
	AUTO_JSON json_object *found = survey(registry, wanted);
	if (cli_has(args, "json")) {
		puts(json_pretty(found));
	} else if (!wanted) {
		print_overview(found);
	} else {
		JSON_EACH(lane, json_get(found, "lanes")) {
			if (lane_index)
				putchar('\n');
			print_in_full(lane);
		}
	}
	return EXIT_OK;
}

static int run(const struct cli_args *args)
{
	if (cli_has(args, "verify"))
		return verify_command(args);
	if (cli_has(args, "set") || cli_has(args, "sample"))
		return cli_fail(EXIT_USAGE, "--set and --sample go with --verify FILE.so");
	struct lane_registry *registry = catalog_flags_registry(args);
	int status = list(args, registry);
	lane_registry_free(registry);
	return status;
}

static const struct cli_flag flags[] = {
	{ "verify", 0, "FILE.so",
	  "check a lane: its exports, options, and how it takes bad captures" },
	{ "set", 0, "LANE.OPTION=VALUE", "with --verify: set one of its options" },
	{ "sample", 0, "FILE", "with --verify: use this capture, and run nothing" },
	{ NULL },
};

CLI_COMMAND(.name = "lanes", .rank = 30,
	    .usage = "lanes [LANE] [OPTION...]\nlanes --verify FILE.so [OPTION...] [-- COMMAND "
		     "[ARG...]]",
	    .flags = flags,
	    .summary = "List the lanes, their options, and whether each works here.", .run = run)
