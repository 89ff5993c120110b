#include "core/run/figures.h"

#include <math.h>
#include <regex.h>
#include <string.h>

/* A progress line ends in a carriage return. */
static bool ends_line(char byte)
{
	return byte == '\n' || byte == '\r' || byte == '\0';
}

/* The first group of the last matching line, or NULL. */
static char *last_match(const regex_t *pattern, const struct output *output)
{
	AUTO_TEXT struct text text = { 0 };
	bool capped = output_is_capped(output);
	if (!capped)
		text_add_bytes(&text, output->head.data, output->head.length);
	text_add_bytes(&text, output->tail.data, output->tail.length);
	for (size_t end = text.length, start; end > 0; end = start ? start - 1 : 0) {
		for (start = end; start && !ends_line(text.data[start - 1]);)
			start--;
		if (capped && !start)
			break; /* it is only the end of a line */
		text.data[end] = '\0';
		regmatch_t groups[2];
		if (regexec(pattern, text.data + start, COUNT_OF(groups), groups, 0) == 0 &&
		    groups[1].rm_so >= 0)
			return xstrndup(text.data + start + groups[1].rm_so,
					(size_t)(groups[1].rm_eo - groups[1].rm_so));
	}
	return NULL;
}

static bool take_figure(const struct pair *figure, const struct execution *execution, double *value,
			struct error *error)
{
	regex_t pattern;
	if (regcomp(&pattern, figure->value, REG_EXTENDED) != 0)
		return error_set(error, "the pattern of %s cannot be compiled", figure->name);
	AUTO_FREE char *text = last_match(&pattern, &execution->out);
	if (!text && !output_is_capped(&execution->out))
		text = last_match(&pattern, &execution->err);
	regfree(&pattern);
	if (!text)
		return error_set(
			error, "the pattern of %s, '%s', matches no line of the output%s",
			figure->name, figure->value,
			output_is_capped(&execution->out) || output_is_capped(&execution->err)
				? "'s last 512 KiB, which is all that is searched of so long a one"
				: "");
	char *end;
	*value = strtod(text, &end);
	if (end != text && !end[strspn(end, " \t")] && isfinite(*value))
		return true;
	return error_set(
		error, "the pattern of %s takes '%.80s' from the output, which is not a number%s",
		figure->name, text,
		strchr(text, ',')
			? ": a comma may mark thousands or decimals, so print it without one"
			: "");
}

bool figures_take(const struct pairs *figures, const struct execution *execution,
		  struct bench_values *values, struct error *error)
{
	EACH(figure, *figures) {
		double value;
		if (!take_figure(figure, execution, &value, error))
			return false;
		*ARRAY_ADD(values->items, values->count) =
			(struct bench_value){ xasprintf("default%c%s", '\0', figure->name), value };
	}
	return true;
}
