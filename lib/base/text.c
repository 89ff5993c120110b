#include "lib/base/text.h"

#include <stdint.h>
#include <string.h>

void text_add_bytes(struct text *text, const void *bytes, size_t length)
{
	if (!text->data || text->length + length >= text->capacity) {
		text->capacity = text->capacity + text->capacity / 2 + length + 16;
		text->data = xreallocarray(text->data, text->capacity, 1);
	}
	if (length)
		memcpy(text->data + text->length, bytes, length);
	text->length += length;
	text->data[text->length] = '\0';
}

void text_add(struct text *text, const char *string)
{
	text_add_bytes(text, string, strlen(string));
}

void text_addf(struct text *text, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	AUTO_FREE char *piece = xvasprintf(format, args);
	va_end(args);
	text_add(text, piece);
}

void text_truncate(struct text *text, size_t length)
{
	if (length < text->length) {
		text->length = length;
		text->data[length] = '\0';
	}
}

const char *text_string(const struct text *text)
{
	return text->data ? text->data : "";
}

char *text_take(struct text *text)
{
	char *data = text->data ? text->data : xcalloc(1, 1);
	*text = (struct text){ 0 };
	return data;
}

void text_free(struct text *text)
{
	free(text->data);
	*text = (struct text){ 0 };
}

bool str_equal(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) == 0 : a == b;
}

bool str_starts(const char *string, const char *prefix)
{
	/* Most callers try many prefixes, of which the first letter rules out nearly all. */
	return !*prefix || (*string == *prefix && strncmp(string, prefix, strlen(prefix)) == 0);
}

bool str_ends(const char *string, const char *suffix)
{
	size_t length = strlen(string), wanted = strlen(suffix);
	return length >= wanted && strcmp(string + length - wanted, suffix) == 0;
}

static int fold(char c)
{
	if (c == '-')
		return '_';
	return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

bool key_equal(const char *a, const char *b)
{
	for (; fold(*a) == fold(*b); a++, b++)
		if (!*a)
			return true;
	return false;
}

size_t utf8_sequence_length(const char *bytes, size_t available)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const unsigned char *at = (const unsigned char *)bytes;
	if (available == 0)
		return 0;
	if (at[0] < 0x80)
		return 1;
	size_t length = at[0] >= 0xf0 ? 4 : at[0] >= 0xe0 ? 3 : 2;
	if (at[0] < 0xc2 || at[0] > 0xf4 || length > available)
		return 0;
	uint32_t code = at[0] & (0x7fU >> length);
	for (size_t i = 1; i < length; i++) {
		if ((at[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (at[i] & 0x3f);
	}
	bool surrogate = code >= 0xd800 && code <= 0xdfff;
	return code < smallest[length] || code > 0x10ffff || surrogate ? 0 : length;
}

bool utf8_is_valid(const char *string)
{
	while (*string && !(*string & 0x80))
		string++;
	for (size_t left = *string ? strlen(string) : 0, step; left; string += step, left -= step)
		if (!(step = utf8_sequence_length(string, left)))
			return false;
	return true;
}

char *utf8_repair(const char *bytes, size_t length)
{
	struct text repaired = { 0 };
	size_t start = 0;
	for (size_t at = 0; at < length;) {
		size_t step = bytes[at] ? utf8_sequence_length(bytes + at, length - at) : 0;
		if (step) {
			at += step;
			continue;
		}
		text_add_bytes(&repaired, bytes + start, at - start);
		text_add(&repaired, "\xef\xbf\xbd");
		start = ++at;
	}
	text_add_bytes(&repaired, bytes + start, length - start);
	return text_take(&repaired);
}

char *str_printable(const char *string)
{
	struct text shown = { 0 };
	for (size_t left = strlen(string); left;) {
		const unsigned char *at = (const unsigned char *)string;
		size_t step = utf8_sequence_length(string, left);
		if (!step || at[0] < ' ' || at[0] == 0x7f || (at[0] == 0xc2 && at[1] < 0xa0)) {
			text_addf(&shown, "\\x%02x", at[0]);
			step = 1;
		} else {
			text_add_bytes(&shown, string, step);
		}
		string += step;
		left -= step;
	}
	return text_take(&shown);
}

enum { LONGEST_NAME = 64 };

static size_t smaller(size_t a, size_t b)
{
	return a < b ? a : b;
}

/* Insertions, deletions, replacements and swaps of neighbours each count one. */
static size_t edit_distance(const char *a, size_t rows, const char *b, size_t columns)
{
	unsigned char cost[LONGEST_NAME + 1][LONGEST_NAME + 1];
	for (size_t i = 0; i <= rows; i++) {
		for (size_t j = 0; j <= columns; j++) {
			size_t best = i + j;
			if (i && j) {
				best = cost[i - 1][j - 1] + (fold(a[i - 1]) != fold(b[j - 1]));
				best = smaller(best, smaller(cost[i - 1][j], cost[i][j - 1]) + 1);
			}
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				best = smaller(best, cost[i - 2][j - 2] + 1U);
			cost[i][j] = (unsigned char)best;
		}
	}
	return cost[rows][columns];
}

const char *str_nearest(const char *typed, const char *const *candidates)
{
	size_t length = strnlen(typed, LONGEST_NAME);
	size_t best = length / 2 + 2;
	const char *nearest = NULL;
	for (; candidates && *candidates; candidates++) {
		size_t other = strnlen(*candidates, LONGEST_NAME);
		size_t distance = edit_distance(typed, length, *candidates, other);
		if (length >= 3 &&
		    (strcasestr(*candidates, typed) || strcasestr(typed, *candidates)))
			distance = smaller(distance, 2);
		if (distance < best && distance < (length > other ? length : other)) {
			best = distance;
			nearest = *candidates;
		}
	}
	return nearest;
}
