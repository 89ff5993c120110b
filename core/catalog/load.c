/* The ways into the loader, and the top level of a catalog. */
#include <string.h>

#include "core/catalog/loader.h"
#include "core/catalog/words.h"
#include "lib/base/file.h"
#include "lib/base/units.h"

enum { TOP_VERSION, TOP_LANE_PATH, TOP_DEFAULTS, TOP_VARIANTS, TOP_WORKLOADS, TOP_KEY_COUNT };
const char *const top_keys[] = {
	"version", "lane_path", "defaults", "variants", "workloads", NULL
};

char *catalog_directory(const char *path)
{
	if (!path || file_is_stream(path))
		return path_absolute(".");
	AUTO_FREE char *directory = path_directory(path);
	char *real = realpath(directory, NULL);
	return real ? real : path_absolute(directory);
}

static struct loader loader_start(const char *path, const struct catalog_overrides *overrides,
				  struct lane_registry *registry)
{
	static const struct catalog_overrides none;
	struct catalog *catalog = xcalloc(1, sizeof *catalog);
	catalog->path = xstrdup(path);
	catalog->directory = catalog_directory(path);
	return (struct loader){ .catalog = catalog,
				.problems.path = path ? path : "the command line",
				.registry = registry,
				.workload_keys = entry_keys(),
				.overrides = overrides ? overrides : &none };
}

static struct catalog *loader_finish(struct loader *loader, struct diagnostics *diagnostics)
{
	selection_apply(loader);
	if (loader->problems.error_count)
		catalog_free(STEAL(loader->catalog));
	problems_deliver(&loader->problems, diagnostics);
	lane_uses_free(loader->chosen_lanes.items, loader->chosen_lanes.count);
	pairs_free(&loader->lane_failures);
	return loader->catalog;
}

static bool check_version(struct loader *loader, const struct node *value)
{
	const char *text = node_is_empty(value) ? NULL : value_text(loader, "version", value);
	int64_t version;
	if (!text || (units_parse_int(text, &version, NULL) && version == 1))
		return true;
	problem_error(&loader->problems, value->at,
		      "version: this profrun reads catalogs of version 1, not '%.80s'", text);
	return false;
}

static void read_lane_path(struct loader *loader, const struct node *value)
{
	size_t count;
	const struct node *items = value_items(value, &count);
	if (count > ENTRY_LIMIT) {
		problem_error(&loader->problems, value->at,
			      "lane_path: more than the limit of %d entries", ENTRY_LIMIT);
		return;
	}
	for (size_t i = 0; i < count; i++) {
		if (node_is_empty(&items[i]) || !value_text(loader, "lane_path", &items[i]) ||
		    !items[i].count)
			continue;
		AUTO_FREE char *directory = path_join(loader->catalog->directory, items[i].text);
		if (file_is_directory(directory))
			lane_registry_add(loader->registry, directory);
		else
			problem_warning(&loader->problems, items[i].at,
					"lane_path: there is no folder %.200s", directory);
	}
}

static void refuse_repeated_names(struct loader *loader)
{
	const struct catalog *catalog = loader->catalog;
	AUTO_FREE struct node *names = xcalloc(catalog->spec_count, sizeof *names);
	size_t count = 0;
	for (size_t i = 0; i < catalog->spec_count; i++) {
		const struct workload_spec *spec = &catalog->specs[i];
		if (spec->name)
			names[count++] = (struct node){ .text = spec->name,
							.at = { spec->line, spec->column } };
	}
	AUTO_FREE const struct node **firsts = nodes_find_firsts(names, count, 1);
	for (size_t i = 0; i < count; i++)
		if (firsts[i] != &names[i])
			problem_error(&loader->problems, names[i].at,
				      "duplicate workload name '%.80s'; the first is on line %u",
				      names[i].text, firsts[i]->at.line);
}

static void refuse_size(struct loader *loader, struct place at)
{
	problem_error(&loader->problems, at,
		      "more than the limit of 100,000 workloads, counting each combination of "
		      "parameters and variant");
}

static void read_workloads(struct loader *loader, const struct node *defaults,
			   const struct node *list)
{
	struct catalog *catalog = loader->catalog;
	size_t sides = catalog->variant_count ? catalog->variant_count : 1, total = 0;
	if (list->count > WORKLOAD_LIMIT) {
		refuse_size(loader, list->items[WORKLOAD_LIMIT].at);
		return;
	}
	uint64_t text_size = 0;
	catalog->specs = xcalloc(list->count, sizeof *catalog->specs);
	for (size_t i = 0; i < list->count && !problems_overflow(&loader->problems); i++) {
		const struct node *item = &list->items[i];
		if (node_is_empty(item))
			continue;
		if (item->kind != NODE_MAP) {
			problem_error(&loader->problems, item->at,
				      "a workload is a map, as in {name: sort, command: sort "
				      "words}, with a "
				      "space after each colon");
			continue;
		}
		struct workload_spec *spec = &catalog->specs[catalog->spec_count++];
		spec_init(spec, catalog->directory);
		entry_read(loader, defaults, item, spec);
		total += parameters_combinations(spec) * sides;
		if (total > WORKLOAD_LIMIT) {
			refuse_size(loader, item->at);
			break;
		}
		text_size += parameters_text_size(catalog, spec);
		if (text_size > TEXT_LIMIT) {
			problem_error(&loader->problems, item->at,
				      "more than the limit of %d MiB of commands, counting each "
				      "combination with its {names} replaced",
				      TEXT_LIMIT >> 20);
			break;
		}
	}
	refuse_repeated_names(loader);
}

/* Few nodes can still stand for much text, and every workload gets a copy of the defaults. */
static bool check_weight(struct loader *loader, const struct node *root,
			 const struct node *defaults, const struct node *workloads)
{
	uint64_t copies = workloads && workloads->kind == NODE_LIST ? workloads->count : 0;
	if (node_weight(root) + (defaults ? copies * node_weight(defaults) : 0) <= WEIGHT_LIMIT)
		return true;
	problem_error(&loader->problems, root->at,
		      "larger than the limit of %d MiB, with aliases and defaults written out",
		      WEIGHT_LIMIT >> 20);
	return false;
}

static void read_top(struct loader *loader, const struct document *document)
{
	const struct node *root = document_root(document), *values[TOP_KEY_COUNT] = { NULL };
	const struct member *found[TOP_KEY_COUNT] = { NULL };
	if (root->kind == NODE_MAP)
		value_fields(loader, root, MAP_TOP, top_keys, found, document);
	for (size_t i = 0; i < TOP_KEY_COUNT; i++)
		values[i] = found[i] && !node_is_empty(&found[i]->value) ? &found[i]->value : NULL;
	const struct node *defaults = values[TOP_DEFAULTS], *workloads = values[TOP_WORKLOADS];
	if (!check_version(loader, values[TOP_VERSION]) ||
	    !check_weight(loader, root, defaults, workloads))
		return;

	if (values[TOP_LANE_PATH])
		read_lane_path(loader, values[TOP_LANE_PATH]);
	lanes_choose(loader);
	struct place variants_at = found[TOP_VARIANTS] ? found[TOP_VARIANTS]->key.at : root->at;
	variants_read(loader, values[TOP_VARIANTS]);
	variants_use_trees(loader, variants_at);
	if (!value_is_map(loader, "defaults", defaults, ENTRY_LIMIT))
		defaults = NULL;

	size_t errors = loader->problems.errors_raised;
	if (workloads && workloads->kind == NODE_LIST)
		read_workloads(loader, defaults, workloads);
	if (!loader->catalog->spec_count) {
		if (errors == loader->problems.errors_raised)
			problem_error(
				&loader->problems, workloads ? workloads->at : root->at,
				"a catalog needs a list of workloads under `workloads:`, each "
				"starting as in `- name: sort`");
		struct workload_spec unused;
		spec_init(&unused, loader->catalog->directory);
		entry_read(loader, defaults, NULL, &unused);
		spec_free(&unused);
	}
	if (!loader->problems.error_count)
		variants_check_use(loader, variants_at);
}

struct catalog *catalog_parse(const char *path, const char *bytes, size_t length,
			      const struct catalog_overrides *overrides,
			      struct lane_registry *registry, struct diagnostics *diagnostics)
{
	struct loader loader = loader_start(path, overrides, registry);
	struct document *document = document_parse(bytes, length, &loader.problems);
	if (document)
		read_top(&loader, document);
	document_free(document);
	return loader_finish(&loader, diagnostics);
}

struct catalog *catalog_load(const char *path, const struct catalog_overrides *overrides,
			     struct lane_registry *registry, struct diagnostics *diagnostics)
{
	AUTO_TEXT struct text content = { 0 };
	AUTO_ERROR struct error error = { 0 };
	if (file_read(path, DOCUMENT_BYTE_LIMIT, &content, &error))
		return catalog_parse(path, text_string(&content), content.length, overrides,
				     registry, diagnostics);
	strlist_add(&diagnostics->errors, error.message);
	return NULL;
}

static struct workload_spec *add_lone_spec(struct loader *loader, const char *name)
{
	struct catalog *catalog = loader->catalog;
	struct workload_spec *spec = ARRAY_ADD(catalog->specs, catalog->spec_count);
	spec_init(spec, catalog->directory);
	spec->name = xstrdup(name);
	spec->verbatim = true;
	lanes_choose(loader);
	lanes_settle(&(struct entry){ .loader = loader, .spec = spec });
	return spec;
}

struct catalog *catalog_from_argv(const char *const *argv,
				  const struct catalog_overrides *overrides,
				  struct lane_registry *registry, struct diagnostics *diagnostics)
{
	struct loader loader = loader_start(NULL, overrides, registry);
	if (argv[0] && *argv[0]) {
		const char *name = *path_base(argv[0]) ? path_base(argv[0]) : argv[0];
		strlist_add_all(&add_lone_spec(&loader, name)->command, argv);
		variants_use_trees(&loader, COMMAND_LINE);
	} else {
		problem_error(&loader.problems, COMMAND_LINE, "no program follows --");
	}
	return loader_finish(&loader, diagnostics);
}

/* The same command twice is a fair test of the comparison itself, so repeats are numbered. */
static char *name_for_command(const struct catalog *catalog, const char *command)
{
	char *name = xstrdup(command);
	for (size_t i = 0, copy = 1; i < catalog->variant_count;) {
		if (str_equal(catalog->variants[i++].name, name)) {
			free(name);
			name = xasprintf("%s (%zu)", command, ++copy);
			i = 0;
		}
	}
	return name;
}

struct catalog *catalog_from_commands(const char *const *commands,
				      const struct catalog_overrides *overrides,
				      struct lane_registry *registry,
				      struct diagnostics *diagnostics)
{
	struct loader loader = loader_start(NULL, overrides, registry);
	struct catalog *catalog = loader.catalog;
	add_lone_spec(&loader, "commands");
	if (!commands[0])
		problem_error(&loader.problems, COMMAND_LINE, "no command follows --");
	for (; *commands; commands++) {
		char *name = name_for_command(catalog, *commands), unexpanded = 0;
		struct variant *variant = ARRAY_ADD(catalog->variants, catalog->variant_count);
		AUTO_ERROR struct error error = { 0 };
		variant->name = name;
		if (!words_split(*commands, "write sh -c \"...\" around it", &variant->command,
				 &unexpanded, &error))
			problem_error(&loader.problems, COMMAND_LINE, "'%.80s': %s", *commands,
				      error.message);
		else if (!variant->command.count || !*variant->command.items[0])
			problem_error(&loader.problems, COMMAND_LINE, "'%.80s' names no program",
				      *commands);
		else if (unexpanded)
			problem_warning(&loader.problems, COMMAND_LINE,
					"'%.80s': no shell runs this, so '%c' is passed as it is",
					*commands, unexpanded);
	}
	return loader_finish(&loader, diagnostics);
}

void catalog_free(struct catalog *catalog)
{
	if (!catalog)
		return;
	for (size_t i = 0; i < catalog->spec_count; i++)
		spec_free(&catalog->specs[i]);
	variants_free(catalog);
	free(catalog->specs);
	free(catalog->workloads);
	free(catalog->param_storage);
	free(catalog->directory);
	free(catalog->path);
	free(catalog);
}
