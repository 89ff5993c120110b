#include "core/catalog/syntax_error.h"

#include <string.h>

#include "lib/base/text.h"

/* For a fault in the encoding, libyaml gives only an offset in bytes. */
static struct place place_of_offset(const yaml_parser_t *parser, const char *bytes, size_t length)
{
	const unsigned char *at = (const unsigned char *)bytes;
	bool little = parser->encoding == YAML_UTF16LE_ENCODING;
	size_t step = little || parser->encoding == YAML_UTF16BE_ENCODING ? 2 : 1;
	size_t end = parser->problem_offset < length ? parser->problem_offset : length;
	struct place place = { 1, 1 };
	unsigned previous = 0;
	for (size_t i = 0; i + step <= end; i += step) {
		unsigned unit = step == 1 ? at[i] : at[i + little] << 8 | at[i + !little];
		if (unit == '\r' || (unit == '\n' && previous != '\r'))
			place = (struct place){ place.line + 1, 1 };
		else if (unit != '\n' && unit != 0xfeff && (step == 2 || (unit & 0xc0) != 0x80))
			place.column++;
		previous = unit;
	}
	/* The byte that libyaml blames may be the one after the character that is at fault. */
	if (step == 1 && previous >= 0xc0)
		place.column--;
	return place;
}

static const char *remedy_for(const char *problem)
{
	static const struct {
		const char *symptom, *remedy;
	} remedies[] = {
		{ "cannot start any token",
		  "; indent with spaces, not tabs, and quote text that starts with @, % or `" },
		{ "tab character", "; indent with spaces" },
		{ "mapping values are not allowed",
		  "; check the indentation, and put quotes around text that holds ': '" },
		{ "expected key", "; check the indentation, and put quotes around the whole of a "
				  "value that starts with {, [ or a quote" },
		{ "expected ',' or", "; close the bracket, and put quotes around words that hold "
				     "{, }, [, ] or ': '" },
		{ "expected '-'", "; line this key up with the one that follows the '- '" },
		{ "unknown escape", "; inside double quotes write \\\\, or use single quotes" },
		{ "expected ':'", "; write key: value, with a space after the colon" },
	};
	for (size_t i = 0; i < COUNT_OF(remedies); i++)
		if (strstr(problem, remedies[i].symptom))
			return remedies[i].remedy;
	return "";
}

/* What comes along when a catalog is copied from a web page, and is hard to see. */
static const char *remedy_for_pasting(const char *bytes, size_t length, size_t line)
{
	static const char no_break_space[] = "\xc2\xa0", fence[] = "```";
	const char *end = bytes + length, *start = bytes, *next = memchr(bytes, '\n', length);
	for (; next && line > 0; line--) {
		if (line == 1 && memmem(start, (size_t)(next - start), no_break_space, 2))
			return "; the line before holds a no-break space, so type a plain one";
		start = next + 1;
		next = memchr(start, '\n', (size_t)(end - start));
	}
	size_t size = (size_t)((next ? next : end) - start);
	if (memmem(start, size, no_break_space, 2))
		return "; this line holds a no-break space, so type a plain one";
	return size >= 3 && memcmp(start, fence, 3) == 0 ? "; remove the ``` lines" : NULL;
}

void syntax_error_report(const yaml_parser_t *parser, const char *bytes, size_t length,
			 struct problems *problems)
{
	const char *problem = parser->problem ? parser->problem : "out of memory";
	if (parser->error == YAML_READER_ERROR) {
		problem_error(problems, place_of_offset(parser, bytes, length),
			      "%s; save the catalog as UTF-8 text", problem);
		return;
	}
	AUTO_TEXT struct text context = { 0 };
	if (parser->context && parser->context_mark.index != parser->problem_mark.index)
		text_addf(&context, " %s that starts at %zu:%zu", parser->context,
			  parser->context_mark.line + 1, parser->context_mark.column + 1);
	struct place at = { parser->problem_mark.line + 1, parser->problem_mark.column + 1 };
	const char *pasted = remedy_for_pasting(bytes, length, parser->problem_mark.line);
	problem_error(problems, at, "not valid YAML: %s%s%s", problem, text_string(&context),
		      pasted ? pasted : remedy_for(problem));
}
