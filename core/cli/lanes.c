/* profrun lanes: the lanes, their options, and whether each works on this host. */
#include "core/cli/lanes.h"

#include <string.h>

#include "core/cli/catalog_flags.h"
#include "core/cli/lanes_json.h"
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
static void check_host(struct listed_lane *entry)
{
	AUTO_FREE char *cwd = path_absolute("");
	AUTO_PAIRS struct pairs facts = { 0 };
	pairs_set(&facts, "cwd", cwd);
	struct capture *capture = capture_new(&(struct capture_request){
		.lane = entry->lane, .run_directory = cwd, .facts = &facts, .dry_run = true });
	AUTO_RECORD_CAPTURE struct record_capture *record = capture_result(capture, NULL);
	entry->status = entry->lane->offline_only ? "offline_only" : status_of(capture);
	entry->tool = xstrdup(capture_tool(capture).name);
	entry->tool_version = xstrdup(capture_tool(capture).value);
	if (record)
		caveat_add_all(&entry->caveats, &record->caveats);
	capture_free(capture);
}

/* With `wanted`, only the lanes of that name. */
static struct lane_listing survey(struct lane_registry *registry, const struct lane *wanted)
{
	struct lane_listing listing = { 0 };
	const struct lane_file *file;
	for (size_t i = 0; (file = lane_registry_file(registry, i)); i++) {
		if (!file->lane && !wanted)
			*ARRAY_ADD(listing.unloadable.items, listing.unloadable.count) = *file;
		if (!file->lane || (wanted && !key_equal(file->lane->name, wanted->name)))
			continue;
		struct listed_lane *entry = ARRAY_ADD(listing.items, listing.count);
		*entry = (struct listed_lane){ file->lane,
					       lane_registry_find(registry, file->lane->name, NULL),
					       "shadowed" };
		if (entry->lane == entry->winner)
			check_host(entry);
	}
	return listing;
}

static void listing_free(struct lane_listing *listing)
{
	EACH(entry, *listing) {
		free(entry->tool);
		free(entry->tool_version);
		caveat_list_free(&entry->caveats);
	}
	free(listing->items);
	free(listing->unloadable.items);
}

void lanes_add_explaining(struct lane_registry *registry, uint32_t what, struct strlist *names)
{
	const struct lane_file *file;
	for (size_t i = 0; (file = lane_registry_file(registry, i)); i++)
		if (file->lane && file->lane->explains & what &&
		    !strlist_contains(names, file->lane->name))
			strlist_add(names, file->lane->name);
}

static int wider(int width, const char *text)
{
	return (int)strlen(text) > width ? (int)strlen(text) : width;
}

static void print_option(const struct lane_option *option, int name_width, int indent)
{
	const char *fallback = option->fallback, *allowed = option->allowed;
	AUTO_TEXT struct text notes = { 0 };
	if (allowed)
		text_addf(&notes, " (%s%s", allowed, fallback ? "; " : ")");
	if (fallback)
		text_addf(&notes, "%sdefault %s)", allowed ? "" : " (",
			  fallback[0] ? fallback : "''");
	print_line("%*s%-*s  %-8s  %s%s", indent, "", name_width, option->name,
		   option_type_name(option->type), option->help ? option->help : "",
		   text_string(&notes));
}

void lanes_print_options(const struct lane *lane, int indent)
{
	int name_width = 0;
	for (size_t i = 0; i < lane->option_count; i++)
		name_width = wider(name_width, lane->options[i].name);
	for (size_t i = 0; i < lane->option_count; i++)
		print_option(&lane->options[i], name_width, indent);
}

static void print_findings(const struct listed_lane *entry, int indent)
{
	if (entry->lane != entry->winner)
		print_line("%*s%s is not used: %s comes first", indent, "", entry->lane->path,
			   entry->winner ? entry->winner->path : "a file that cannot be loaded");
	EACH(caveat, entry->caveats)
		print_line("%*s%s", indent, "", caveat->message);
}

static void print_metrics(const struct lane *lane)
{
	static const char *const directions[] = { [PROFRUN_NEUTRAL] = "neutral",
						  [PROFRUN_LOWER] = "lower is better",
						  [PROFRUN_HIGHER] = "higher is better" };
	int name_width = 0;
	for (size_t i = 0; i < lane->metric_count; i++)
		name_width = wider(name_width, lane->metrics[i].name);
	if (lane->metric_count)
		print_line("  metrics");
	for (const struct lane_metric *metric = lane->metrics;
	     metric && metric < lane->metrics + lane->metric_count; metric++)
		print_line("    %-*s  %-8s  %s%s", name_width, metric->name, metric->unit,
			   directions[better_direction(metric->better)],
			   metric->better & (PROFRUN_EXACT | PROFRUN_GATED)
				   ? "; in the default gate"
				   : "");
}

static void print_in_full(const struct listed_lane *entry)
{
	const struct lane *lane = entry->lane;
	print_line("%s%s%s: %s", lane->name, lane->version ? " " : "",
		   lane->version ? lane->version : "", lane->summary);
	print_line("  file    %s", lane->path);
	if (entry->tool)
		print_line("  tool    %s %s", entry->tool,
			   entry->tool_version ? entry->tool_version : "");
	print_line("  status  %s", entry->status);
	print_findings(entry, 10);
	print_line("  options");
	lanes_print_options(lane, 4);
	print_metrics(lane);
}

static void print_overview(const struct lane_listing *listing)
{
	int name_width = 0, status_width = 0;
	EACH(entry, *listing) {
		name_width = wider(name_width, entry->lane->name);
		status_width = wider(status_width, entry->status);
	}
	int indent = name_width + status_width + 4;
	EACH(entry, *listing) {
		print_line("%-*s  %-*s  %s", name_width, entry->lane->name, status_width,
			   entry->status, entry->lane->summary);
		print_findings(entry, indent);
		AUTO_STRLIST struct strlist names = { 0 };
		for (size_t i = 0; i < entry->lane->option_count; i++)
			strlist_add(&names, entry->lane->options[i].name);
		AUTO_FREE char *listed = strlist_join(&names, ", ");
		print_line("%*soptions: %s", indent, "", listed);
	}
	EACH(file, listing->unloadable)
		print_line("cannot load %s: %s", file->path, file->problem);
	cli_log(LOG_LEVEL_INFO,
		listing->count ? "`profrun lanes LANE` explains a lane's options and metrics."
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
	CLEANUP(listing_free) struct lane_listing listing = survey(registry, wanted);
	if (cli_has(args, "json")) {
		lanes_print_json(&listing);
	} else if (!wanted) {
		print_overview(&listing);
	} else {
		EACH(entry, listing) {
			if (entry > listing.items)
				putchar('\n');
			print_in_full(entry);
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
	  "check a lane: how it runs a workload, and how it takes bad captures" },
	{ "set", 0, "LANE.OPTION=VALUE", "with --verify: set one of its options" },
	{ "sample", 0, "PATH", "with --verify: use this file or folder, and run nothing" },
	{ NULL },
};

CLI_COMMAND(.name = "lanes", .rank = 30,
	    .usage = "lanes [LANE] [OPTION...]\nlanes --verify FILE.so [OPTION...] [-- COMMAND "
		     "[ARG...]]",
	    .flags = flags,
	    .summary = "List the lanes, their options, and whether each works here.", .run = run)
