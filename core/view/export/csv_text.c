#include "core/view/export/csv_text.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "lib/base/text.h"

static bool is_plain_number(const char *text)
{
	char *end;
	strtod(text, &end);
	return !*end && !text[strspn(text, "-.0123456789")];
}

/* A spreadsheet runs a cell that starts with = + - or @, quoted or not; an apostrophe stops it. */
void csv_write_text(FILE *out, const char *text, const char *after)
{
	AUTO_FREE char *cell = str_printable(text ? text : "");
	char first = cell[strspn(cell, " ")];
	bool formula = first && strchr("=+-@", first) && !is_plain_number(cell);
	const char *quote = strpbrk(cell, "\",;") ? "\"" : "";
	fprintf(out, "%s%s", quote, formula ? "'" : "");
	for (const char *at = cell; *at; at++) {
		if (*at == '"')
			fputc('"', out);
		fputc(*at, out);
	}
	fprintf(out, "%s%s", quote, after);
}

/* With the fewest digits that read back as the same number. */
void csv_write_number(FILE *out, double value)
{
	char digits[32] = "";
	for (int count = DBL_DIG; isfinite(value) && count <= DBL_DECIMAL_DIG; count++) {
		snprintf(digits, sizeof digits, "%.*g",
			 fabs(value) < 1e17 && value == trunc(value) ? DBL_DECIMAL_DIG : count,
			 value);
		if (strtod(digits, NULL) == value)
			break;
	}
	fprintf(out, "%s,", digits);
}
