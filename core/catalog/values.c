/* The forms that a value can take, whatever its key. */
#include <inttypes.h>
#include <string.h>

#include "core/catalog/loader.h"
#include "lib/base/units.h"

static const char *const kind_names[] = { "text", "a list", "a map" };

const char *value_text(struct loader *loader, const char *what, const struct node *value)
{
	if (value->kind == NODE_TEXT)
		return value->text;
	if (value->kind == NODE_MAP && value->count == 1 && node_is_empty(&value->members->value))
		problem_error(&loader->problems, value->at,
			      "%.80s: YAML reads this as a map; write \"{%.80s}\" with its quotes",
			      what, value->members->key.text);
	else
		problem_error(&loader->problems, value->at, "%.80s: expected one value, not %s%s",
			      what, kind_names[value->kind],
			      value->kind == NODE_MAP ? "; put quotes around text that holds ': '"
						      : "");
	return NULL;
}

bool value_is_map(struct loader *loader, const char *what, const struct node *value, size_t limit)
{
	if (node_is_empty(value) || (value->kind == NODE_LIST && !value->count))
		return false;
	if (value->kind != NODE_MAP)
		problem_error(&loader->problems, value->at,
			      "%.80s: expected a map, as in {key: value}, not %s", what,
			      kind_names[value->kind]);
	else if (value->count > limit)
		problem_error(&loader->problems, value->at,
			      "%.80s: more than the limit of %zu entries", what, limit);
	else
		return true;
	return false;
}

const struct node *value_items(const struct node *value, size_t *count)
{
	*count = value->kind == NODE_LIST ? value->count : 1;
	return value->kind == NODE_LIST ? value->items : value;
}

void value_each_name(struct entry *entry, const struct node *value,
		     void (*take)(struct entry *, const char *name, struct place at))
{
	size_t count, taken = 0;
	const struct node *items = value_items(value, &count);
	for (size_t i = 0; i < count; i++) {
		const char *text = value_text(entry->loader, entry->key, &items[i]);
		AUTO_STRLIST struct strlist names = { 0 };
		if (text && *text)
			strlist_add_split(&names, text, value->kind == NODE_LIST ? '\n' : ',');
		taken += names.count;
		if (taken > ENTRY_LIMIT) {
			problem_error(&entry->loader->problems, value->at,
				      "%s: more than the limit of %d entries", entry->key,
				      ENTRY_LIMIT);
			return;
		}
		for (size_t n = 0; n < names.count; n++)
			take(entry, names.items[n], items[i].at);
	}
}

bool value_is_none(const struct node *value)
{
	return value->kind == NODE_TEXT && key_equal(value->text, "none");
}

bool value_count(struct loader *loader, const char *what, const struct node *value, int64_t least,
		 int64_t most, int64_t *count)
{
	AUTO_ERROR struct error error = { 0 };
	const char *text = value_text(loader, what, value);
	int64_t number;
	if (!text)
		return false;
	if (!units_parse_int(text, &number, &error)) {
		problem_error(&loader->problems, value->at, "%s: %s", what, error.message);
		return false;
	}
	if (number < least || number > most) {
		problem_error(&loader->problems, value->at,
			      "%s: %" PRId64 " is not between %" PRId64 " and %s", what, number,
			      least, units_format((double)most, NULL).text);
		return false;
	}
	*count = number;
	return true;
}

bool value_duration(struct loader *loader, const char *what, const struct node *value, int64_t *ns)
{
	AUTO_ERROR struct error error = { 0 };
	const char *text = value_text(loader, what, value);
	if (!text)
		return false;
	if (units_parse_duration(value_is_none(value) ? "0" : text, ns, &error))
		return true;
	problem_error(&loader->problems, value->at, "%s: %s", what, error.message);
	return false;
}

/* As in PATH: $PATH:/opt/bin. */
static bool extends_itself(const char *name, const char *text)
{
	AUTO_FREE char *bare = xasprintf("$%s", name), *braced = xasprintf("${%s}", name);
	return strstr(text, bare) || strstr(text, braced);
}

void value_env(struct loader *loader, const struct node *value, struct pairs *env)
{
	if (!value_is_map(loader, "env", value, ENTRY_LIMIT))
		return;
	EACH_MEMBER(member, value)
	{
		const char *name = member->key.text;
		const char *text = value_text(loader, name, &member->value);
		if (!*name || strchr(name, '='))
			problem_error(&loader->problems, member->key.at,
				      "env: '%.80s' cannot name a variable; write NAME: value",
				      name);
		else if (text)
			pairs_set(env, name, text);
		if (text && *name && extends_itself(name, text))
			problem_warning(
				&loader->problems, member->value.at,
				"env: $%.80s is passed as it is; give the whole value, or set "
				"it in `shell`",
				name);
	}
}

bool value_is_placeholder_name(struct loader *loader, const struct node *key)
{
	if (str_equal(key->text, "scratch"))
		problem_error(&loader->problems, key->at,
			      "{scratch} is always declared; choose another name");
	else if (!key->count || strpbrk(key->text, "{}$'\"`\\\n"))
		problem_error(&loader->problems, key->at,
			      "'%.80s' cannot be a {name}; leave out braces, quotes, $ and \\",
			      key->text);
	else
		return true;
	return false;
}

static size_t find_key(const char *const *keys, const char *typed)
{
	size_t i = 0;
	while (keys[i] && !key_equal(keys[i], typed))
		i++;
	return i;
}

/* What other tools call the same things, which no spelling distance would find. */
static const char *usual_word_for(const char *typed, const char *const *keys)
{
	static const char *const synonyms[][2] = {
		{ "cmd", "command" },
		{ "args", "command" },
		{ "argv", "command" },
		{ "run", "command" },
		{ "script", "shell" },
		{ "build", "setup" },
		{ "matrix", "params" },
		{ "parameters", "params" },
		{ "dir", "cwd" },
		{ "workdir", "cwd" },
		{ "input", "stdin" },
		{ "iterations", "runs" },
		{ "repetitions", "runs" },
		{ "teardown", "cleanup" },
		{ "conclude", "reset" },
		{ "exit_code", "expect_exit" },
		{ "benchmarks", "workloads" },
	};
	for (size_t i = 0; i < COUNT_OF(synonyms); i++)
		if (key_equal(typed, synonyms[i][0]) && keys[find_key(keys, synonyms[i][1])])
			return synonyms[i][1];
	return str_nearest(typed, keys);
}

static void refuse_key(struct loader *loader, const struct node *key, enum map_kind kind,
		       const char *const *keys)
{
	if (problems_overflow(&loader->problems))
		return;
	const char *nearest = usual_word_for(key->text, keys);
	AUTO_TEXT struct text advice = { 0 };
	if (key_equal(key->text, "description") || key_equal(key->text, "comment")) {
		text_add(&advice, "write a # comment");
	} else if (kind == MAP_VARIANT && (!nearest || key_equal(key->text, "command"))) {
		text_add(&advice, "a variant has only vars and env: write vars: {NAME: value}, and "
				  "{NAME} in the workload");
	} else if (kind != MAP_WORKLOAD &&
		   loader->workload_keys[find_key(loader->workload_keys, key->text)]) {
		text_addf(&advice, "it belongs in a workload%s",
			  key_equal(key->text, "name") ? "" : ", or under defaults");
	} else if (kind == MAP_WORKLOAD && key_equal(key->text, "variants")) {
		text_add(&advice, "it belongs at the top level, beside workloads");
	} else if (nearest) {
		text_addf(&advice, "did you mean '%s'?", nearest);
	} else {
		for (size_t i = 0; keys[i]; i++)
			text_addf(&advice, "%s%s", i ? ", " : "the keys here are ", keys[i]);
	}
	problem_error(&loader->problems, key->at, "unknown key '%.80s'; %s", key->text,
		      text_string(&advice));
}

void value_fields(struct loader *loader, const struct node *map, enum map_kind kind,
		  const char *const *keys, const struct member **found,
		  const struct document *anchors_allowed)
{
	EACH_MEMBER(member, map)
	{
		size_t i = find_key(keys, member->key.text);
		if (!keys[i]) {
			bool only_holds_anchors =
				anchors_allowed &&
				(str_starts(member->key.text, "x-") ||
				 document_is_aliased(anchors_allowed, &member->value));
			if (!only_holds_anchors)
				refuse_key(loader, &member->key, kind, keys);
		} else if (!found[i]) {
			found[i] = member;
		} else if (!member->key.merged) {
			problem_error(&loader->problems, member->key.at,
				      "duplicate key '%s'; the first is on line %u",
				      member->key.text, found[i]->key.at.line);
		}
	}
}
