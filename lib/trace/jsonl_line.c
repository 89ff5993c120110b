/* Each function takes the place to read at and gives the place after what it read, or NULL. No
 * token holds a newline, so the one that ends the line stops every loop. */
#include "lib/trace/jsonl_line.h"

#include <endian.h>

#define EVERY_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

static const char *const key_names[JSONL_KEY_COUNT] = { "v",	  "seq",    "time_ns", "process",
							"thread", "heap",   "address", "size",
							"forked", "schema", "kind",    "name",
							"ending", "value" };

const char *jsonl_key_name(enum jsonl_key key)
{
	return key_names[key];
}

static const char *fail(struct jsonl_line *line, const char *at, const char *problem)
{
	line->problem = problem;
	line->problem_at = at;
	return NULL;
}

static inline const char *skip_blanks(const char *at)
{
	while (UNLIKELY(*at <= ' ') && (*at == ' ' || *at == '\t' || *at == '\r'))
		at++;
	return at;
}

static inline bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static inline uint64_t load_word(const char *at)
{
	uint64_t word;
	memcpy(&word, at, sizeof word);
	return le64toh(word);
}

/* Its lowest set bit lies in the first byte that is below the limit. */
static inline uint64_t bytes_below(uint64_t word, unsigned limit)
{
	return (word - EVERY_BYTE(limit)) & ~word & EVERY_BYTE(0x80);
}

static int hex_value(char c)
{
	if (is_digit(c))
		return c - '0';
	return (c | 32) >= 'a' && (c | 32) <= 'f' ? (c | 32) - 'a' + 10 : -1;
}

static const char *skip_escape(const char *at, struct jsonl_line *line)
{
	if (*at != 'u')
		return *at && strchr("\"\\/bfnrt", *at) ? at + 1
							: fail(line, at, "an unknown escape");
	for (int i = 0; i < 4; i++)
		if (hex_value(*++at) < 0)
			return fail(line, at, "\\u needs four hex digits");
	return at + 1;
}

/* Up to the first quote, backslash or control character, a word at a time. */
static inline const char *skip_plain(const char *at)
{
	for (;; at += sizeof(uint64_t)) {
		uint64_t word = load_word(at);
		uint64_t found = bytes_below(word ^ EVERY_BYTE('"'), 1) |
				 bytes_below(word ^ EVERY_BYTE('\\'), 1) | bytes_below(word, ' ');
		if (found)
			return at + __builtin_ctzll(found) / 8;
	}
}

static inline const char *read_string(const char *at, struct jsonl_string *string,
				      struct jsonl_line *line)
{
	const char *first = ++at;
	bool escaped = false;
	while (*(at = skip_plain(at)) != '"') {
		if (UNLIKELY((unsigned char)*at < ' '))
			return fail(line, at,
				    "a string is not closed, or holds a control character");
		escaped = true;
		if (!(at = skip_escape(at + 1, line)))
			return NULL;
	}
	*string = (struct jsonl_string){ first, (uint32_t)(at - first), escaped };
	return at + 1;
}

static unsigned read_code_unit(const char *digits)
{
	unsigned unit = 0;
	for (int i = 0; i < 4; i++)
		unit = unit << 4 | (unsigned)hex_value(digits[i]);
	return unit;
}

static char *put_utf8(char *out, unsigned point)
{
	static const unsigned char leads[] = { 0, 0xc0, 0xe0, 0xf0 };
	int tail = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
	*out++ = (char)(leads[tail] | point >> 6 * tail);
	while (tail--)
		*out++ = (char)(0x80 | (point >> 6 * tail & 0x3f));
	return out;
}

size_t jsonl_unescape(struct jsonl_string string, char *bytes)
{
	static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
	char *out = bytes;
	for (const char *at = string.bytes, *end = at + string.length; at < end;) {
		if (*at != '\\') {
			*out++ = *at++;
		} else if (at[1] != 'u') {
			*out++ = meanings[strchr(letters, at[1]) - letters];
			at += 2;
		} else {
			unsigned point = read_code_unit(at + 2);
			at += 6;
			if (point >> 10 == 0x36 && at[0] == '\\' && at[1] == 'u' &&
			    read_code_unit(at + 2) >> 10 == 0x37) {
				point = 0x10000 +
					((point & 0x3ff) << 10 | (read_code_unit(at + 2) & 0x3ff));
				at += 6;
			}
			out = put_utf8(out, point && point >> 11 != 0x1b ? point : 0xfffd);
		}
	}
	return (size_t)(out - bytes);
}

bool jsonl_escaped_string_is(const struct jsonl_string *string, const char *word)
{
	char bytes[128];
	return string->length <= sizeof bytes && jsonl_unescape(*string, bytes) == strlen(word) &&
	       memcmp(bytes, word, strlen(word)) == 0;
}

static const char *skip_digits(const char *at, struct jsonl_line *line)
{
	if (!is_digit(*at))
		return fail(line, at, "expected a digit");
	while (is_digit(*at))
		at++;
	return at;
}

static const char *skip_number(const char *at, struct jsonl_line *line)
{
	at = skip_digits(at + (*at == '-'), line);
	if (at && *at == '.')
		at = skip_digits(at + 1, line);
	if (at && (*at | 32) == 'e')
		at = skip_digits(at + 1 + (at[1] == '+' || at[1] == '-'), line);
	return at;
}

static const char *skip_word(const char *at, struct jsonl_line *line)
{
	const char *word = *at == 't' ? "true" : *at == 'f' ? "false" : "null";
	for (; *word; word++, at++)
		if (*at != *word)
			return fail(line, at, "expected a value");
	return at;
}

static inline const char *read_key(const char *at, struct jsonl_string *key,
				   struct jsonl_line *line)
{
	if (*at != '"')
		return fail(line, at, "expected a key in double quotes");
	if (!(at = read_string(at, key, line)))
		return NULL;
	at = skip_blanks(at);
	return *at == ':' ? skip_blanks(at + 1) : fail(line, at, "expected ':'");
}

static const char *skip_value(const char *at, int depth, struct jsonl_line *line)
{
	struct jsonl_string ignored;
	if (*at == '"')
		return read_string(at, &ignored, line);
	if (*at == '-' || is_digit(*at))
		return skip_number(at, line);
	if (*at != '{' && *at != '[')
		return skip_word(at, line);
	if (depth == JSONL_DEPTH_LIMIT)
		return fail(line, at, "it is nested more than 64 deep");
	char closer = *at == '{' ? '}' : ']';
	at = skip_blanks(at + 1);
	if (*at == closer)
		return at + 1;
	for (;; at = skip_blanks(at + 1)) {
		if (closer == '}' && !(at = read_key(at, &ignored, line)))
			return NULL;
		if (!(at = skip_value(at, depth + 1, line)))
			return NULL;
		at = skip_blanks(at);
		if (*at != ',')
			return *at == closer ? at + 1 : fail(line, at, "expected ',' or a bracket");
	}
}

/* These two take a word whose bytes have had '0' taken off. */
static inline bool are_digits(uint64_t word)
{
	return !((word | (word + EVERY_BYTE(6))) & EVERY_BYTE(0xf0));
}

static inline uint64_t eight_digits(uint64_t word)
{
	uint64_t pairs = (word * 10 + (word >> 8)) & UINT64_C(0x00ff00ff00ff00ff);
	uint64_t fours = (pairs * 100 + (pairs >> 16)) & UINT64_C(0x0000ffff0000ffff);
	return (uint32_t)(fours * 10000 + (fours >> 32));
}

/* NULL if there is no digit, or the number is too large. */
static inline const char *read_decimal(const char *at, uint64_t *number)
{
	const char *first = at;
	uint64_t value = 0;
	for (uint64_t digits; are_digits(digits = load_word(at) ^ EVERY_BYTE('0')); at += 8)
		value = value * 100000000 + eight_digits(digits);
	for (; is_digit(*at); at++)
		value = value * 10 + (uint64_t)(*at - '0');
	*number = value;
	if (LIKELY(at - first < 20))
		return at > first ? at : NULL;
	return at - first == 20 && memcmp(first, "18446744073709551615", 20) <= 0 ? at : NULL;
}

/* "0x1000", or "4096" from a language whose numbers have only 53 bits. */
static const char *read_quoted_number(const char *at, uint64_t *number)
{
	if (at[1] == '0' && (at[2] | 32) == 'x' && hex_value(at[3]) >= 0) {
		*number = 0;
		for (at += 3; hex_value(*at) >= 0 && !(*number >> 60); at++)
			*number = *number << 4 | (uint64_t)hex_value(*at);
	} else {
		at = read_decimal(at + 1, number);
	}
	return at && *at == '"' ? at + 1 : NULL;
}

static inline const char *read_number(const char *at, uint64_t *number)
{
	if (*at == '"')
		return read_quoted_number(at, number);
	at = read_decimal(at, number);
	if (at && at[0] == '.' && at[1] == '0') /* as a float prints a whole number */
		at += 1 + strspn(at + 1, "0");
	return at && *at != '.' && !is_digit(*at) && (*at | 32) != 'e' ? at : NULL;
}

static inline const char *read_value(const char *at, enum jsonl_key key, struct jsonl_line *line)
{
	if (key < JSONL_FORKED) {
		const char *after = read_number(at, &line->numbers[key]);
		if (key == JSONL_TIME_NS)
			line->has_time = after;
		if (after)
			return after;
	} else if (key == JSONL_FORKED && (*at == 't' || *at == 'f')) {
		line->numbers[key] = *at == 't';
		return skip_word(at, line);
	} else if (key >= JSONL_SCHEMA && key < JSONL_KEY_COUNT && *at == '"') {
		return read_string(at, &line->strings[key - JSONL_SCHEMA], line);
	} else if (key == JSONL_VALUE && (*at == '-' || is_digit(*at))) {
		const char *after = skip_number(at, line);
		line->strings[key - JSONL_SCHEMA] =
			(struct jsonl_string){ at, after ? (uint32_t)(after - at) : 0 };
		return after;
	}
	if (*at != 'n') /* null is as good as absent */
		line->misfits |= 1U << key;
	return skip_value(at, 1, line);
}

static inline enum jsonl_key find_key(const struct jsonl_string *key)
{
	/* Unrolled, each comparison is one with a constant. */
#pragma GCC unroll 16
	for (enum jsonl_key known = 0; known < JSONL_KEY_COUNT; known++)
		if (jsonl_string_is(key, key_names[known]))
			return known;
	return JSONL_KEY_COUNT;
}

static const char *read_members(const char *at, struct jsonl_line *line)
{
	if (*at == '}')
		return at + 1;
	for (;; at = skip_blanks(at + 1)) {
		struct jsonl_string key;
		if (!(at = read_key(at, &key, line)) ||
		    !(at = read_value(at, find_key(&key), line)))
			return NULL;
		at = skip_blanks(at);
		if (*at != ',')
			return *at == '}' ? at + 1 : fail(line, at, "expected ',' or '}'");
	}
}

bool jsonl_parse_line(const char *text, struct jsonl_line *line)
{
	/* Cleared in one piece, it would take a slow string instruction. */
	memset(line->numbers, 0, sizeof line->numbers);
	memset(line->strings, 0, sizeof line->strings);
	line->misfits = 0;
	line->has_time = false;
	const char *at = skip_blanks(text);
	at = *at == '{' ? read_members(skip_blanks(at + 1), line) : fail(line, at, "expected '{'");
	if (at && *skip_blanks(at) != '\n')
		at = fail(line, skip_blanks(at), "text follows the object");
	return at != NULL;
}
