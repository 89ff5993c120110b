#include "core/catalog/template.h"

#include <string.h>

#include "lib/base/text.h"

static bool is_placeholder(const char *text, const char *at, const char *name)
{
	return *at == '{' && (at == text || at[-1] != '$') && str_starts(at + 1, name) &&
	       at[1 + strlen(name)] == '}';
}

const struct pair *template_match(const char *text, const char *at, const struct pairs *values)
{
	for (size_t i = 0; *at == '{' && i < values->count; i++)
		if (is_placeholder(text, at, values->items[i].name))
			return &values->items[i];
	return NULL;
}

char *template_expand(const char *text, const struct pairs *values)
{
	if (!text)
		return NULL;
	struct text expanded = { 0 };
	for (const char *at = text; *at;) {
		const struct pair *match = template_match(text, at, values);
		if (match) {
			text_add(&expanded, match->value);
			at += strlen(match->name) + 2;
		} else {
			text_add_bytes(&expanded, at++, 1);
		}
	}
	return text_take(&expanded);
}

bool template_mentions(const char *text, const char *name)
{
	for (const char *at = text; at && (at = strchr(at, '{')); at++)
		if (is_placeholder(text, at, name))
			return true;
	return false;
}

bool template_pairs_mention(const struct pairs *pairs, const char *name)
{
	for (size_t i = 0; i < pairs->count; i++)
		if (template_mentions(pairs->items[i].value, name))
			return true;
	return false;
}

/* Each text of the spec in which names are replaced, by its number. One not given is "". */
static const char *spec_text(const struct workload_spec *spec, size_t number)
{
	const char *texts[] = { spec->shell,   spec->cwd,     spec->stdin_path,
				spec->setup,   spec->prepare, spec->reset,
				spec->cleanup, spec->load,    spec->ready };
	if (number < COUNT_OF(texts))
		return texts[number] ? texts[number] : "";
	number -= COUNT_OF(texts);
	if (number < spec->command.count)
		return spec->command.items[number];
	number -= spec->command.count;
	return number < spec->env.count ? spec->env.items[number].value : NULL;
}

bool template_spec_mentions(const struct workload_spec *spec, const char *name)
{
	const char *text;
	for (size_t i = 0; (text = spec_text(spec, i)); i++)
		if (template_mentions(text, name))
			return true;
	return false;
}

static void add_size(const char *text, const struct pairs *values, size_t most, size_t *size)
{
	*size += strlen(text);
	for (const char *at = text; *size <= most && (at = strchr(at, '{')); at++) {
		const struct pair *match = template_match(text, at, values);
		*size += match ? strlen(match->value) : 0;
	}
}

size_t template_spec_size(const struct workload_spec *spec, const struct pairs *variant_env,
			  const struct pairs *values, size_t most)
{
	size_t size = spec->name ? strlen(spec->name) : 0;
	const char *text;
	for (size_t i = 0; i < values->count; i++)
		size += strlen(values->items[i].value);
	for (size_t i = 0; (text = spec_text(spec, i)); i++)
		add_size(text, values, most, &size);
	for (size_t i = 0; variant_env && i < variant_env->count; i++)
		add_size(variant_env->items[i].value, values, most, &size);
	return size;
}
