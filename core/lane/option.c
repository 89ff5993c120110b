#include "core/lane/option.h"

#include <string.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/base/units.h"

static const char *const type_names[] = {
	[PROFRUN_STRING] = "string", [PROFRUN_BOOL] = "bool",	      [PROFRUN_INT] = "int",
	[PROFRUN_SIZE] = "size",     [PROFRUN_DURATION] = "duration", [PROFRUN_CHOICE] = "choice",
	[PROFRUN_PATH] = "path",     [PROFRUN_REAL] = "real",	      [PROFRUN_LIST] = "list",
};

const char *option_type_name(enum profrun_type type)
{
	return (size_t)type < COUNT_OF(type_names) ? type_names[type] : NULL;
}

bool option_is_numeric(enum profrun_type type)
{
	return type == PROFRUN_BOOL || type == PROFRUN_INT || type == PROFRUN_SIZE ||
	       type == PROFRUN_DURATION || type == PROFRUN_REAL;
}

static bool parse_number(enum profrun_type type, const char *text, struct option_number *number,
			 struct error *error)
{
	*number = (struct option_number){ 0 };
	if (type == PROFRUN_REAL)
		return units_parse_real(text, &number->real, error);
	bool parsed, truth = false;
	if (type == PROFRUN_BOOL) {
		parsed = units_parse_bool(text, &truth, error);
		number->whole = truth;
	} else if (type == PROFRUN_SIZE) {
		parsed = units_parse_size(text, &number->whole, error);
	} else if (type == PROFRUN_DURATION) {
		parsed = units_parse_duration(text, &number->whole, error);
	} else {
		parsed = units_parse_int(text, &number->whole, error);
	}
	number->real = (double)number->whole;
	return parsed;
}

struct option_number option_number(const struct lane_option *option, const char *value)
{
	struct option_number number = { 0 };
	if (value)
		parse_number(option->type, value, &number, NULL);
	return number;
}

/* An end that is left open is "". */
struct range {
	char *low_text, *high_text;
	struct option_number low, high;
};

static void range_free(struct range *range)
{
	free(range->low_text);
	free(range->high_text);
}

static bool parse_range(const struct lane_option *option, struct range *range, struct error *error)
{
	const char *dots = strstr(option->allowed, "..");
	if (!dots)
		return error_set(error, "'%s' is not a range such as 1..64", option->allowed);
	range->low_text = xstrndup(option->allowed, (size_t)(dots - option->allowed));
	range->high_text = xasprintf("%s", dots + 2);
	return (!range->low_text[0] ||
		parse_number(option->type, range->low_text, &range->low, error)) &&
	       (!range->high_text[0] ||
		parse_number(option->type, range->high_text, &range->high, error));
}

static bool is_less(struct option_number a, struct option_number b)
{
	return a.whole < b.whole || a.real < b.real;
}

static bool check_number(const struct lane_option *option, const char *text, struct error *error)
{
	struct option_number number;
	if (!parse_number(option->type, text, &number, error))
		return false;
	if (str_equal(option->name, OPTION_TIMEOUT) && number.whole <= 0)
		return error_set(error, "'%s' leaves no time; give more than 0", text);
	if (!option->allowed || option->type == PROFRUN_BOOL)
		return true;
	CLEANUP(range_free) struct range range = { 0 };
	if (!parse_range(option, &range, error))
		return false;
	if (range.low_text[0] && is_less(number, range.low))
		return error_set(error, "'%s' is too small: the least is %s", text, range.low_text);
	if (range.high_text[0] && is_less(range.high, number))
		return error_set(error, "'%s' is too large: the most is %s", text, range.high_text);
	return true;
}

/* The choice as the lane spells it. */
static char *match_choice(const char *allowed, const char *text, struct error *error)
{
	AUTO_STRLIST struct strlist choices = { 0 };
	strlist_add_split(&choices, allowed, '|');
	if (strlist_contains(&choices, text))
		return xstrdup(text);
	for (size_t i = 0; i < choices.count; i++)
		if (key_equal(choices.items[i], text))
			return xstrdup(choices.items[i]);
	AUTO_FREE char *listed = strlist_join(&choices, ", ");
	error_format(error, "'%s' is not one of %s", text, listed);
	return NULL;
}

/* A list typed on one line has commas between its items. */
static char *normalize_list(const struct lane_option *option, const char *text, struct error *error)
{
	AUTO_STRLIST struct strlist items = { 0 };
	strlist_add_split(&items, text, strchr(text, '\n') ? '\n' : ',');
	for (size_t i = 0; option->allowed && i < items.count; i++) {
		char *choice = match_choice(option->allowed, items.items[i], error);
		if (!choice)
			return NULL;
		free(items.items[i]);
		items.items[i] = choice;
	}
	return strlist_join(&items, "\n");
}

static char *normalize_path(const char *text, const char *directory, struct error *error)
{
	if (!text[0]) {
		error_format(error, "the path is empty");
		return NULL;
	}
	AUTO_FREE char *joined = path_join(directory ? directory : "", text);
	return path_absolute(joined);
}

/* The value as the lane will read it, or NULL at an error. */
static char *normalize(const struct lane_option *option, const char *text, const char *directory,
		       struct error *error)
{
	if (option->type == PROFRUN_CHOICE)
		return match_choice(option->allowed, text, error);
	if (option->type == PROFRUN_LIST)
		return normalize_list(option, text, error);
	if (option->type == PROFRUN_PATH)
		return normalize_path(text, directory, error);
	if (option_is_numeric(option->type) && !check_number(option, text, error))
		return NULL;
	return xstrdup(text);
}

bool option_check_declaration(const struct profrun_option *declared, struct error *error)
{
	const struct lane_option option = { .name = (char *)declared->name,
					    .allowed = (char *)declared->allowed,
					    .type = declared->type };
	if (!option_type_name(option.type))
		return error_set(error, "there is no type %d", (int)option.type);
	if (option.type == PROFRUN_CHOICE && !(option.allowed && option.allowed[0]))
		return error_set(error, "a choice needs `allowed`, such as \"a|b\"");
	CLEANUP(range_free) struct range range = { 0 };
	if (option.allowed && option_is_numeric(option.type) &&
	    !parse_range(&option, &range, error))
		return false;
	if (!declared->fallback)
		return true;
	AUTO_FREE char *value = normalize(&option, declared->fallback, NULL, error);
	return value != NULL;
}

const struct lane_option *option_find(const struct lane *lane, const char *name,
				      struct error *error)
{
	AUTO_STRLIST struct strlist names = { 0 };
	for (size_t i = 0; i < lane->option_count; i++) {
		if (key_equal(lane->options[i].name, name))
			return &lane->options[i];
		strlist_add(&names, lane->options[i].name);
	}
	const char *nearest = str_nearest(name, strlist_words(&names));
	AUTO_FREE char *listed = strlist_join(&names, ", ");
	if (nearest)
		error_format(error, "the %s lane has no option '%s'; did you mean '%s'?",
			     lane->name, name, nearest);
	else
		error_format(error, "the %s lane has no option '%s'; it has %s", lane->name, name,
			     listed);
	return NULL;
}

bool lane_set_option(const struct lane *lane, struct pairs *options, const char *name,
		     const char *value, const char *directory, struct error *error)
{
	const struct lane_option *option = option_find(lane, name, error);
	if (!option)
		return false;
	AUTO_ERROR struct error cause = { 0 };
	AUTO_FREE char *stored = normalize(option, value, directory, &cause);
	if (!stored)
		return error_set(error, "%s.%s: %s", lane->name, option->name, cause.message);
	pairs_set(options, option->name, stored);
	return true;
}

void options_resolve(const struct lane *lane, const struct pairs *given, struct pairs *resolved)
{
	for (size_t i = 0; i < lane->option_count; i++) {
		const struct lane_option *option = &lane->options[i];
		const char *value = given ? pairs_get(given, option->name) : NULL;
		if (value)
			pairs_set(resolved, option->name, value);
		else if (option->fallback)
			lane_set_option(lane, resolved, option->name, option->fallback, NULL, NULL);
	}
}
