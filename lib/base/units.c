#include "lib/base/units.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "lib/base/text.h"

struct suffix {
	const char *names; /* each between spaces */
	long double factor;
};

static const struct suffix plain_suffixes[] = { { NULL, 0 } };
static const struct suffix real_suffixes[] = { { " % ", 0.01L }, { NULL, 0 } };
static const struct suffix size_suffixes[] = {
	{ " b byte bytes ", 1 },  { " k ki kib ", 0x1p10 },
	{ " m mi mib ", 0x1p20 }, { " g gi gib ", 0x1p30 },
	{ " t ti tib ", 0x1p40 }, { " kb ", 1e3 },
	{ " mb ", 1e6 },	  { " gb ", 1e9 },
	{ " tb ", 1e12 },	  { NULL, 0 },
};
static const struct suffix duration_suffixes[] = {
	{ " ns nsec nanosecond nanoseconds ", 1 },
	{ " us \xc2\xb5s \xce\xbcs usec microsecond microseconds ", 1e3 },
	{ " ms msec millisecond milliseconds ", 1e6 },
	{ " s sec secs second seconds ", 1e9 },
	{ " m min mins minute minutes ", 60e9 },
	{ " h hr hrs hour hours ", 3600e9 },
	{ " d day days ", 86400e9 },
	{ NULL, 0 },
};

/* Reads a decimal number, with '_' between digits, and gives what follows it. */
static const char *read_number(const char *text, long double *value)
{
	char digits[64];
	size_t length = 0;
	text += strspn(text, " \t");
	for (const char *start = text; *text && length + 1 < sizeof digits; text++) {
		bool after_digit = text > start && isdigit((unsigned char)text[-1]);
		if (*text == '_' && after_digit && isdigit((unsigned char)text[1]))
			continue;
		if (!strchr("0123456789+-.eE", *text))
			break;
		digits[length++] = *text;
	}
	digits[length] = '\0';
	char *end;
	*value = strtold(digits, &end);
	return length && !*end && isfinite((double)*value) ? text : NULL;
}

static bool read_quantity(const char *text, const struct suffix *suffixes, long double bare,
			  long double *value)
{
	const char *rest = read_number(text, value);
	if (!rest)
		return false;
	while (*rest == ' ' || *rest == '\t' || str_starts(rest, "\xc2\xa0"))
		rest += *rest == '\xc2' ? 2 : 1;
	size_t length = strcspn(rest, " \t");
	if (rest[length + strspn(rest + length, " \t")])
		return false;
	if (length == 0) {
		*value *= bare;
		return true;
	}
	AUTO_FREE char *word = xasprintf(" %.*s ", (int)length, rest);
	for (; suffixes->names; suffixes++) {
		if (strcasestr(suffixes->names, word)) {
			*value *= suffixes->factor;
			return true;
		}
	}
	return false;
}

static bool refuse(const char *text, const char *expected, struct error *error)
{
	return error_set(error, "'%.80s' is not %s%s", text, expected,
			 strchr(text, ',') ? "; a comma is ambiguous, so write 1_000 or 1.5" : "");
}

bool units_parse_bool(const char *text, bool *value, struct error *error)
{
	static const char *const words[] = { "no", "yes", "false", "true", "off",
					     "on", "n",	  "y",	   "0",	   "1" };
	for (size_t i = 0; i < COUNT_OF(words); i++) {
		if (strcasecmp(text, words[i]) == 0) {
			*value = i % 2;
			return true;
		}
	}
	return error_set(error, "'%.80s' is not yes or no", text);
}

bool units_parse_int(const char *text, int64_t *value, struct error *error)
{
	long double number;
	if (!read_quantity(text, plain_suffixes, 1, &number) || fabsl(number) >= 0x1p63L ||
	    number != floorl(number))
		return refuse(text, "a whole number", error);
	const char *point = strchr(text, '.');
	if (point && strspn(point + 1, "0123456789") == 3 && !strpbrk(text, "eE"))
		return error_set(error, "'%.80s' is ambiguous: write 1 or 1_000, with no point",
				 text);
	*value = (int64_t)number;
	return true;
}

bool units_parse_real(const char *text, double *value, struct error *error)
{
	long double number;
	if (!read_quantity(text, real_suffixes, 1, &number))
		return refuse(text, "a number such as 1.5 or 2%", error);
	*value = (double)number;
	return true;
}

static bool read_amount(const char *text, const struct suffix *suffixes, long double bare,
			int64_t *value)
{
	long double number;
	if (!read_quantity(text, suffixes, bare, &number) || number < 0 || number >= 0x1p63L - 1)
		return false;
	*value = (int64_t)llroundl(number);
	return true;
}

bool units_parse_size(const char *text, int64_t *bytes, struct error *error)
{
	return read_amount(text, size_suffixes, 1, bytes) ||
	       refuse(text, "a size such as 4096, 64MiB or 10 MB", error);
}

bool units_parse_duration(const char *text, int64_t *ns, struct error *error)
{
	return read_amount(text, duration_suffixes, 1e9, ns) ||
	       refuse(text, "a duration such as 250ms, 1.5s or 2min", error);
}

/* Three significant digits, or all the whole ones with commas. */
static struct human format_number(double value, bool exact)
{
	struct human number = { "" };
	double size = fabs(value);
	if (size >= 1e19 || (size > 0 && size < 0.9995)) {
		snprintf(number.text, sizeof number.text, "%.3g", value);
	} else if (size < 99.95 && !(exact && value == floor(value))) {
		snprintf(number.text, sizeof number.text, "%.*f", size < 9.995 ? 2 : 1, value);
	} else {
		char digits[24];
		int length = snprintf(digits, sizeof digits, "%.0f", size);
		char *out = number.text;
		if (value < 0)
			*out++ = '-';
		for (int i = 0; i < length; i++) {
			if (i && (length - i) % 3 == 0)
				*out++ = ',';
			*out++ = digits[i];
		}
	}
	return number;
}

struct human units_format(double value, const char *unit)
{
	static const char *const sizes[] = { "B", "KiB", "MiB", "GiB", "TiB", "PiB", NULL };
	static const char *const times[] = { "ns", "\xc2\xb5s", "ms", "s", NULL };
	struct human shown = { "-" };
	if (isnan(value))
		return shown;

	const char *gap = " ";
	bool exact = true;
	if (str_equal(unit, "bytes") || str_equal(unit, "ns")) {
		const char *const *scale = unit[0] == 'b' ? sizes : times;
		double step = unit[0] == 'b' ? 1024 : 1000;
		for (; fabs(value) >= step - 0.5 && scale[1]; scale++) {
			value /= step;
			exact = false;
		}
		unit = *scale;
	} else if (str_equal(unit, "ratio")) {
		value = round(value * 1e6) / 1e4;
		unit = "%";
		gap = "";
	} else if (!unit || !*unit || str_equal(unit, "count")) {
		unit = gap = "";
	}
	snprintf(shown.text, sizeof shown.text, "%.30s%s%.31s", format_number(value, exact).text,
		 gap, unit);
	return shown;
}
