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

bool template_spec_mentions(const struct workload_spec *spec, const char *name)
{
	const char *texts[] = { spec->shell,   spec->cwd,   spec->stdin_path, spec->setup,
				spec->prepare, spec->reset, spec->cleanup };
	for (size_t i = 0; i < COUNT_OF(texts); i++)
		if (template_mentions(texts[i], name))
			return true;
	for (size_t i = 0; i < spec->command.count; i++)
		if (template_mentions(spec->command.items[i], name))
			return true;
	return template_pairs_mention(&spec->env, name);
}
