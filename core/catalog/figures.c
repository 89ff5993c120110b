#include "core/catalog/figures.h"

#include <regex.h>
#include <string.h>

#include "core/record/execution.h"

enum { PATTERN_LIMIT = 1000 };

/* The ']' that ends the bracket expression at `at`, or the last character. */
static const char *end_of_brackets(const char *at)
{
	at += at[1] == '^' ? 2 : 1;
	for (const char *first = at; *at && (*at != ']' || at == first); at++) {
		const char *class_end = str_starts(at, "[:") ? strstr(at, ":]") : NULL;
		if (class_end)
			at = class_end + 1;
	}
	return *at ? at : at - 1;
}

/* What other dialects mean by these, POSIX would silently read as letters. */
static bool check_escape(const char *at, struct error *error)
{
	if (at[1] && strchr("dD", at[1]))
		return error_set(error, "POSIX patterns have no \\%c; write %s", at[1],
				 at[1] == 'd' ? "[0-9]" : "[^0-9]");
	if (at[1] && strchr("tnr", at[1]))
		return error_set(error,
				 "POSIX patterns have no \\%c, and match within one line; write "
				 "[[:space:]] for a blank",
				 at[1]);
	return !(at[1] >= '1' && at[1] <= '9') ||
	       error_set(error, "POSIX extended patterns have no back-references");
}

static size_t repetitions(const char *at)
{
	if (*at != '{')
		return *at == '+' ? 2 : 1;
	char *end;
	unsigned long least = strtoul(at + 1, &end, 10);
	unsigned long most = *end == ',' ? strtoul(end + 1, NULL, 10) : 0;
	most = most > least ? most : least;
	return most < PATTERN_LIMIT ? most + 1 : PATTERN_LIMIT;
}

/* regcomp writes repetitions out, so a short pattern could take any time and memory. */
static bool check_syntax(const char *pattern, struct error *error)
{
	size_t opened[PATTERN_LIMIT + 1], depth = 0, size = 0,
					  last = 0; /* the size of the last item */
	for (const char *at = pattern; *at; at++) {
		const char *end = *at == '['		 ? end_of_brackets(at)
				  : *at == '\\' && at[1] ? at + 1
							 : at;
		for (const char *inner = at; inner < end; inner++)
			if (*inner == '\\' && (inner == at || inner[1] == 'd') &&
			    !check_escape(inner, error))
				return false;
		if (*at == '(')
			opened[depth++] = size;
		bool repeats = strchr("+*?{", *at);
		if (repeats && at > pattern && strchr("*+", at[-1]) &&
		    (at - 1 == pattern || at[-2] != '\\'))
			return error_set(error, "POSIX patterns have no '%.2s'; use one repetition",
					 at - 1);
		size += repeats ? last * (repetitions(at) - 1) + 1 : 1;
		last = repeats		     ? last * repetitions(at)
		       : *at == ')' && depth ? size - opened[--depth]
					     : 1;
		if (size > PATTERN_LIMIT)
			return error_set(error,
					 "with its repetitions written out, it is longer than the "
					 "limit of %d",
					 PATTERN_LIMIT);
		at = *at == '{' && strchr(at, '}') ? strchr(at, '}') : end;
	}
	return true;
}

static bool check_pattern(const char *pattern, struct error *error)
{
	if (!check_syntax(pattern, error))
		return false;
	regex_t compiled;
	int cause = regcomp(&compiled, pattern, REG_EXTENDED);
	if (cause) {
		char message[200];
		regerror(cause, &compiled, message, sizeof message);
		return error_set(error, "this is no POSIX extended pattern: %s", message);
	}
	size_t groups = compiled.re_nsub;
	regfree(&compiled);
	return groups || error_set(error, "put the number in a group, as in 'took ([0-9.]+) ms'");
}

static bool check_name(const char *name, struct error *error)
{
	for (size_t i = 0; i < TIMING_FIGURE_COUNT; i++)
		if (key_equal(name, timing_figures[i].name))
			return error_set(error,
					 "profrun measures a figure of that name; choose another");
	return *name || error_set(error, "a figure needs a name");
}

static void set_figure(struct pairs *figures, const char *name, const char *pattern)
{
	struct pairs kept = { 0 };
	EACH(figure, *figures)
		if (!str_equal(figure->name, name))
			*ARRAY_ADD(kept.items, kept.count) =
				(struct pair){ STEAL(figure->name), STEAL(figure->value) };
	pairs_free(figures);
	*figures = kept;
	if (pattern)
		pairs_set(figures, name, pattern);
}

void figures_read(struct entry *entry, const struct node *value)
{
	struct loader *loader = entry->loader;
	struct pairs *figures = &entry->spec->figures;
	if (value_is_none(value)) {
		pairs_free(figures);
		*figures = (struct pairs){ 0 };
		return;
	}
	if (!value_is_map(loader, entry->key, value, NAME_LIMIT))
		return;
	EACH_MEMBER(member, value)
	{
		AUTO_ERROR struct error error = { 0 };
		const char *name = member->key.text,
			   *pattern = value_text(loader, name, &member->value);
		if (!pattern || node_is_empty(&member->value))
			continue;
		if (value_is_none(&member->value))
			set_figure(figures, name, NULL);
		else if (check_name(name, &error) && check_pattern(pattern, &error))
			set_figure(figures, name, pattern);
		else
			problem_error(&loader->problems, member->value.at, "figures: %.80s: %s",
				      name, error.message);
	}
}
