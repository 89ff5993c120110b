/* A workload's `params`, and whether its {names} are used as they were meant to be. */
#include <string.h>

#include "core/catalog/loader.h"
#include "core/catalog/template.h"

static struct parameter *parameter_named(struct entry *entry, const struct node *key)
{
	struct workload_spec *spec = entry->spec;
	size_t i = 0;
	while (i < spec->parameter_count && !str_equal(spec->parameters[i].name, key->text))
		i++;
	if (i == NAME_LIMIT) {
		problem_error(&entry->loader->problems, key->at,
			      "params: more than the limit of %d entries", NAME_LIMIT);
		return NULL;
	}
	if (i == spec->parameter_count)
		ARRAY_ADD(spec->parameters, spec->parameter_count)->name = xstrdup(key->text);
	entry->parameter_places[i] = key->at;
	return &spec->parameters[i];
}

/* In [1,000] YAML sees two values. */
static bool is_thousands(const struct node *before, const struct node *item)
{
	static const char digits[] = "0123456789";
	return before->plain && item->plain && before->count >= 1 && before->count <= 3 &&
	       strspn(before->text, digits) == before->count && item->count == 3 &&
	       item->text[0] == '0' && strspn(item->text, digits) == 3 &&
	       item->at.line == before->at.line &&
	       item->at.column == before->at.column + before->count + 1;
}

static void read_values(struct loader *loader, const struct member *member, struct strlist *values)
{
	const char *name = member->key.text;
	size_t count;
	const struct node *items = value_items(&member->value, &count);
	strlist_free(values);
	if (!count || node_is_empty(&member->value)) {
		problem_error(&loader->problems, member->key.at,
			      "the parameter '%.80s' has no values", name);
		return;
	}
	for (size_t i = 0; i < count; i++)
		if (value_text(loader, name, &items[i]))
			strlist_add(values, items[i].text);
	if (values->count < count || count > WORKLOAD_LIMIT)
		return;
	for (size_t i = 1; i < count; i++)
		if (is_thousands(&items[i - 1], &items[i]))
			problem_warning(&loader->problems, items[i - 1].at,
					"%s,%s is two values; for one, leave out the comma",
					items[i - 1].text, items[i].text);
	AUTO_FREE const struct node **firsts = nodes_find_firsts(items, count, 1);
	for (size_t i = 0; i < count; i++)
		if (firsts[i] != &items[i])
			problem_error(&loader->problems, items[i].at,
				      "the parameter '%.80s' has the value '%.80s' twice", name,
				      items[i].text);
}

void parameters_read(struct entry *entry, const struct node *value)
{
	struct loader *loader = entry->loader;
	const struct variant *baseline = loader->catalog->variants;
	if (!value_is_map(loader, entry->key, value, NAME_LIMIT))
		return;
	EACH_MEMBER(member, value)
	{
		if (!value_is_placeholder_name(loader, &member->key))
			continue;
		if (baseline && pairs_get(&baseline->vars, member->key.text))
			problem_error(&loader->problems, member->key.at,
				      "'%.80s' is both a parameter and a var of the variants",
				      member->key.text);
		struct parameter *parameter = parameter_named(entry, &member->key);
		if (parameter)
			read_values(loader, member, &parameter->values);
	}
}

static bool is_used(const struct entry *entry, const char *name)
{
	const struct catalog *catalog = entry->loader->catalog;
	if (template_spec_mentions(entry->spec, name))
		return true;
	for (size_t i = 0; i < catalog->variant_count; i++)
		if (template_pairs_mention(&catalog->variants[i].env, name))
			return true;
	return false;
}

void parameters_check(struct entry *entry)
{
	struct loader *loader = entry->loader;
	const struct workload_spec *spec = entry->spec;
	for (size_t i = 0; i < spec->parameter_count; i++) {
		const char *name = spec->parameters[i].name;
		if (!is_used(entry, name))
			problem_warning(&loader->problems, entry->parameter_places[i],
					"nothing in workload '%.80s' uses the parameter '%.80s'; "
					"write {%.80s} where its value should go",
					spec->name ? spec->name : "", name, name);
	}
	const struct variant *baseline = loader->catalog->variants;
	for (size_t i = 0; baseline && i < baseline->vars.count; i++)
		if (!loader->vars_used[i])
			loader->vars_used[i] = is_used(entry, baseline->vars.items[i].name);
}

size_t parameters_combinations(const struct workload_spec *spec)
{
	uint64_t count = 1;
	for (size_t i = 0; i < spec->parameter_count && count <= WORKLOAD_LIMIT; i++)
		count *= spec->parameters[i].values.count;
	return count > WORKLOAD_LIMIT ? WORKLOAD_LIMIT + 1 : (size_t)count;
}

static char *longest_of(const struct strlist *values)
{
	static char none[] = "";
	char *longest = none;
	for (size_t i = 0, most = 0; i < values->count; i++) {
		size_t length = strlen(values->items[i]);
		if (length > most) {
			longest = values->items[i];
			most = length;
		}
	}
	return longest;
}

uint64_t parameters_text_size(const struct catalog *catalog, const struct workload_spec *spec)
{
	struct pair borrowed[2 * NAME_LIMIT];
	struct pairs values = { borrowed, spec->parameter_count };
	for (size_t i = 0; i < spec->parameter_count; i++)
		borrowed[i] = (struct pair){ spec->parameters[i].name,
					     longest_of(&spec->parameters[i].values) };
	uint64_t size =
		catalog->variant_count ? 0 : template_spec_size(spec, NULL, &values, TEXT_LIMIT);
	for (size_t i = 0; i < catalog->variant_count && size <= TEXT_LIMIT; i++) {
		const struct variant *variant = &catalog->variants[i];
		values.count = spec->parameter_count;
		for (size_t var = 0; var < variant->vars.count; var++)
			borrowed[values.count++] = variant->vars.items[var];
		size += template_spec_size(spec, &variant->env, &values, TEXT_LIMIT);
	}
	return size * parameters_combinations(spec);
}
