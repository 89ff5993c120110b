/* The catalog's `variants`, and the trees that the command line may put in their place. */
#include "core/catalog/loader.h"
#include "core/catalog/template.h"

enum { VARIANT_VARS, VARIANT_ENV, VARIANT_KEY_COUNT };
const char *const variant_keys[] = { "vars", "env", NULL };

static void read_vars(struct loader *loader, const struct node *map, struct pairs *vars)
{
	if (!value_is_map(loader, "vars", map, NAME_LIMIT))
		return;
	EACH_MEMBER(member, map)
	{
		const char *text = value_text(loader, member->key.text, &member->value);
		if (value_is_placeholder_name(loader, &member->key))
			pairs_set(vars, member->key.text, text ? text : "");
		if (template_mentions(text, "scratch"))
			problem_warning(&loader->problems, member->value.at,
					"{scratch} is not replaced inside a var; write it in the "
					"workload, as in {scratch}/{%.80s}",
					member->key.text);
	}
}

/* Otherwise one side would be given the text "{name}", and be measured all the same. */
static void require_vars(struct loader *loader, const struct variant *variant,
			 const struct variant *model, struct place at)
{
	for (size_t i = 0; i < model->vars.count; i++) {
		const char *name = model->vars.items[i].name;
		if (!pairs_get(&variant->vars, name))
			problem_error(
				&loader->problems, at,
				"variant '%.80s' lacks the var '%.80s', which '%.80s' has; give "
				"it a value, even \"\"",
				variant->name, name, model->name);
	}
}

void variants_read(struct loader *loader, const struct node *map)
{
	struct catalog *catalog = loader->catalog;
	if (!value_is_map(loader, "variants", map, ENTRY_LIMIT))
		return;
	EACH_MEMBER(member, map)
	{
		struct variant *variant = ARRAY_ADD(catalog->variants, catalog->variant_count);
		const struct member *found[VARIANT_KEY_COUNT] = { NULL };
		size_t errors = loader->problems.errors_raised;
		variant->name = xstrdup(member->key.text);
		if (!member->key.count)
			problem_error(&loader->problems, member->key.at, "a variant needs a name");
		if (value_is_map(loader, variant->name, &member->value, ENTRY_LIMIT))
			value_fields(loader, &member->value, MAP_VARIANT, variant_keys, found,
				     NULL);
		if (found[VARIANT_VARS])
			read_vars(loader, &found[VARIANT_VARS]->value, &variant->vars);
		if (found[VARIANT_ENV])
			value_env(loader, &found[VARIANT_ENV]->value, &variant->env);
		if (errors == loader->problems.errors_raised) {
			require_vars(loader, variant, catalog->variants, member->key.at);
			require_vars(loader, catalog->variants, variant, map->members->key.at);
		}
	}
}

void variants_check_use(struct loader *loader, struct place at)
{
	const struct variant *baseline = loader->catalog->variants;
	for (size_t i = 0; baseline && i < baseline->vars.count; i++) {
		const char *name = baseline->vars.items[i].name;
		if (!loader->vars_used[i])
			problem_warning(&loader->problems, at,
					"no workload uses the var '%.80s'; write {%.80s} where its "
					"value should go",
					name, name);
	}
}

void variants_use_trees(struct loader *loader, struct place at)
{
	struct catalog *catalog = loader->catalog;
	const struct pairs *trees = &loader->overrides->trees;
	if (!trees->count)
		return;
	const struct variant *baseline = catalog->variants;
	bool has_baseline = catalog->variant_count > 0;
	if (has_baseline)
		problem_warning(&loader->problems, at,
				"trees are compared in place of these variants, each with the vars "
				"and env of '%.80s'",
				baseline->name);
	struct variant *sides = xcalloc(trees->count, sizeof *sides);
	for (size_t i = 0; i < trees->count; i++) {
		sides[i].name = xstrdup(trees->items[i].name);
		sides[i].directory = xstrdup(trees->items[i].value);
		if (has_baseline) {
			pairs_set_all(&sides[i].vars, &baseline->vars);
			pairs_set_all(&sides[i].env, &baseline->env);
		}
	}
	variants_free(catalog);
	catalog->variants = sides;
	catalog->variant_count = trees->count;
}

void variants_free(struct catalog *catalog)
{
	for (size_t i = 0; i < catalog->variant_count; i++) {
		struct variant *variant = &catalog->variants[i];
		free(variant->name);
		free(variant->directory);
		pairs_free(&variant->vars);
		pairs_free(&variant->env);
		strlist_free(&variant->command);
	}
	free(catalog->variants);
}
