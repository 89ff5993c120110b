/* Which lanes a workload uses, and with what options. The last list of lanes decides which run
 * (`defaults`, the workload, then -l), while options add up across all of them. */
#include <string.h>

#include "core/catalog/loader.h"
#include "lib/base/file.h"

struct lane_use *lane_uses_find(struct lane_use *uses, size_t count, const char *name)
{
	for (size_t i = 0; i < count; i++)
		if (key_equal(uses[i].lane->name, name))
			return &uses[i];
	return NULL;
}

void lane_uses_free(struct lane_use *uses, size_t count)
{
	for (size_t i = 0; i < count; i++)
		pairs_free(&uses[i].options);
	free(uses);
}

static struct pairs *options_for(struct lane_uses *uses, const struct lane *lane)
{
	struct lane_use *use = lane_uses_find(uses->items, uses->count, lane->name);
	if (!use) {
		use = ARRAY_ADD(uses->items, uses->count);
		use->lane = lane;
	}
	return &use->options;
}

const struct lane *lanes_look_up(struct loader *loader, const char *name, const char **failure)
{
	AUTO_ERROR struct error error = { 0 };
	*failure = pairs_get(&loader->lane_failures, name);
	if (*failure)
		return NULL;
	if (loader->lane_failures.count >= ENTRY_LIMIT) {
		*failure = "too many unknown lanes to look for more";
		return NULL;
	}
	const struct lane *lane = lane_registry_find(loader->registry, name, &error);
	if (!lane) {
		pairs_set(&loader->lane_failures, name, error.message);
		*failure = pairs_get(&loader->lane_failures, name);
	}
	return lane;
}

static const struct lane *find_live_lane(struct loader *loader, const char *name, struct place at)
{
	const char *failure, *flag = at.line ? "" : "--lanes: ";
	const struct lane *lane = lanes_look_up(loader, name, &failure);
	if (!lane)
		problem_error(&loader->problems, at, "%s%s", flag, failure);
	else if (lane->offline_only)
		problem_error(&loader->problems, at,
			      "%sthe lane '%s' runs no workload, and only reads a capture made "
			      "elsewhere: profrun analyze %s FILE",
			      flag, lane->name, lane->name);
	return lane && !lane->offline_only ? lane : NULL;
}

static const struct lane *use_lane(struct entry *entry, const char *name, struct place at)
{
	struct workload_spec *spec = entry->spec;
	const struct lane *lane = find_live_lane(entry->loader, name, at);
	if (lane && lane_uses_find(spec->lanes, spec->lane_count, lane->name))
		problem_error(&entry->loader->problems, at, "the lane '%s' is listed twice",
			      lane->name);
	else if (lane)
		ARRAY_ADD(spec->lanes, spec->lane_count)->lane = lane;
	return lane;
}

static bool takes_a_list(const struct lane *lane, const char *name)
{
	for (size_t i = 0; i < lane->option_count; i++)
		if (key_equal(lane->options[i].name, name))
			return lane->options[i].type == PROFRUN_LIST;
	return true; /* so that the error is about its name */
}

static void read_option(struct entry *entry, const struct lane *lane, const struct member *option)
{
	struct loader *loader = entry->loader;
	const char *name = option->key.text;
	size_t count = 1;
	const struct node *items = &option->value;
	if (takes_a_list(lane, name))
		items = value_items(&option->value, &count);
	AUTO_TEXT struct text lines = { 0 };
	for (size_t i = 0; i < count; i++) {
		if (!value_text(loader, name, &items[i]))
			return;
		/* With its line end, an item of a list is not split at commas. */
		text_addf(&lines, "%s%s", items[i].text, items != &option->value ? "\n" : "");
	}

	bool known = false;
	for (size_t i = 0; i < lane->option_count; i++)
		known |= key_equal(lane->options[i].name, name);
	if (known && node_is_empty(&option->value))
		return;
	/* Set apart first, so that a list replaces the one in `defaults`. */
	AUTO_PAIRS struct pairs checked = { 0 };
	AUTO_ERROR struct error error = { 0 };
	if (lane_set_option(lane, &checked, name, text_string(&lines), entry->spec->directory,
			    &error))
		pairs_set_all(options_for(&entry->configured, lane), &checked);
	else
		problem_error(&loader->problems, known ? option->value.at : option->key.at, "%s",
			      error.message);
}

static void read_options(struct entry *entry, const struct lane *lane, const struct node *map)
{
	if (!value_is_map(entry->loader, lane->name, map, NAME_LIMIT))
		return;
	EACH_MEMBER(option, map)
	{
		const struct member *first = map->members;
		while (!key_equal(first->key.text, option->key.text))
			first++;
		if (first == option)
			read_option(entry, lane, option);
		else if (!option->key.merged)
			problem_error(&entry->loader->problems, option->key.at,
				      "duplicate key '%.80s'; the first is on line %u",
				      option->key.text, first->key.at.line);
	}
}

static void take_lane(struct entry *entry, const char *name, struct place at)
{
	if (!key_equal(name, "none"))
		use_lane(entry, name, at);
}

void lanes_read(struct entry *entry, const struct node *value)
{
	free(STEAL(entry->spec->lanes));
	entry->spec->lane_count = 0;
	size_t count;
	const struct node *items = value_items(value, &count);
	for (size_t i = 0; i < count; i++) {
		if (items[i].kind != NODE_MAP) {
			value_each_name(entry, &items[i], take_lane);
			continue;
		}
		if (!value_is_map(entry->loader, entry->key, &items[i], NAME_LIMIT))
			continue;
		EACH_MEMBER(member, &items[i])
		{
			const struct lane *lane = use_lane(entry, member->key.text, member->key.at);
			if (lane)
				read_options(entry, lane, &member->value);
		}
	}
}

void lanes_choose(struct loader *loader)
{
	if (!loader->overrides->lanes)
		return;
	AUTO_STRLIST struct strlist names = { 0 };
	strlist_add_split(&names, loader->overrides->lanes, ',');
	if (!names.count)
		problem_error(&loader->problems, COMMAND_LINE,
			      "--lanes: name a lane, or write none to only time");
	for (size_t i = 0; i < names.count; i++) {
		const struct lane *lane = NULL;
		if (!key_equal(names.items[i], "none"))
			lane = find_live_lane(loader, names.items[i], COMMAND_LINE);
		else if (names.count > 1)
			problem_error(&loader->problems, COMMAND_LINE,
				      "--lanes: none cannot stand beside a lane");
		if (lane)
			options_for(&loader->chosen_lanes, lane);
	}
}

void lanes_settle(struct entry *entry)
{
	struct workload_spec *spec = entry->spec;
	const struct lane_uses *chosen = &entry->loader->chosen_lanes;
	if (entry->loader->overrides->lanes) {
		free(STEAL(spec->lanes));
		spec->lane_count = 0;
		for (size_t i = 0; i < chosen->count; i++)
			ARRAY_ADD(spec->lanes, spec->lane_count)->lane = chosen->items[i].lane;
	}
	for (size_t i = 0; i < spec->lane_count; i++)
		pairs_set_all(&spec->lanes[i].options,
			      options_for(&entry->configured, spec->lanes[i].lane));
	lane_uses_free(entry->configured.items, entry->configured.count);
	entry->configured = (struct lane_uses){ 0 };
}

static bool read_setting(struct loader *loader, const char *setting, struct lane_uses *settings,
			 struct error *error)
{
	size_t dot = strcspn(setting, ".="), equals = strcspn(setting, "=");
	if (!dot || dot + 1 >= equals || !setting[equals])
		return error_set(error, "write it as LANE.OPTION=VALUE");
	AUTO_FREE char *name = xstrndup(setting, dot);
	AUTO_FREE char *option = xstrndup(setting + dot + 1, equals - dot - 1);
	AUTO_FREE char *here = path_absolute(".");
	const char *failure;
	const struct lane *lane = lanes_look_up(loader, name, &failure);
	if (!lane)
		return error_set(error, "%s", failure);
	return lane_set_option(lane, options_for(settings, lane), option, setting + equals + 1,
			       here, error);
}

/* With `selected` NULL, the settings are only checked. */
void lanes_apply_settings(struct loader *loader, const bool *selected)
{
	const struct strlist *typed = &loader->overrides->settings;
	struct lane_uses settings = { 0 };
	for (size_t i = 0; i < typed->count; i++) {
		AUTO_ERROR struct error error = { 0 };
		if (!read_setting(loader, typed->items[i], &settings, &error))
			problem_error(&loader->problems, COMMAND_LINE, "--set %s: %s",
				      typed->items[i], error.message);
	}
	for (size_t i = 0; selected && i < settings.count; i++) {
		const char *name = settings.items[i].lane->name;
		bool used = false;
		for (size_t s = 0; s < loader->catalog->spec_count; s++) {
			struct workload_spec *spec = &loader->catalog->specs[s];
			struct lane_use *use = lane_uses_find(spec->lanes, spec->lane_count, name);
			if (use)
				pairs_set_all(&use->options, &settings.items[i].options);
			used |= use && selected[s];
		}
		if (!used)
			problem_error(&loader->problems, COMMAND_LINE,
				      "--set: no selected workload uses the lane '%s'; add -l %s",
				      name, name);
	}
	lane_uses_free(settings.items, settings.count);
}
