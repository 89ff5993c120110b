/* Parses one line of a JSON Lines trace. json-c would take ten times as long, and reads a number
 * that is too large as the largest there is. */
#ifndef LIB_TRACE_JSONL_LINE_H
#define LIB_TRACE_JSONL_LINE_H

#include "lib/trace/store.h"

enum { JSONL_LINE_LIMIT = 1 << 20, JSONL_DEPTH_LIMIT = 64 };

enum jsonl_key {
	JSONL_V,
	JSONL_SEQ,
	JSONL_TIME_NS,
	JSONL_PROCESS,
	JSONL_THREAD,
	JSONL_HEAP,
	JSONL_ADDRESS,
	JSONL_SIZE,
	JSONL_FORKED, /* true reads as 1 */
	JSONL_SCHEMA, /* the strings begin here */
	JSONL_KIND,
	JSONL_NAME,
	JSONL_ENDING,
	JSONL_VALUE, /* a number is kept as it is written */
	JSONL_KEY_COUNT
};

/* As it is written, without its quotes. */
struct jsonl_string {
	const char *bytes; /* NULL if absent */
	uint32_t length;
	bool escaped;
};

struct jsonl_line {
	uint64_t numbers[JSONL_SCHEMA];
	struct jsonl_string strings[JSONL_KEY_COUNT - JSONL_SCHEMA];
	unsigned misfits; /* a bit for each key whose value is valid JSON of the wrong kind */
	bool has_time;
	const char *problem, *problem_at; /* if it is not a JSON object */
};

/* The text must end in a newline, and 7 more bytes must be readable. */
bool jsonl_parse_line(const char *text, struct jsonl_line *line);
const char *jsonl_key_name(enum jsonl_key key);
/* Writes at most `length` bytes, and gives how many. A NUL or a lone surrogate becomes U+FFFD. */
size_t jsonl_unescape(struct jsonl_string string, char *bytes);

static inline const struct jsonl_string *jsonl_string(const struct jsonl_line *line,
						      enum jsonl_key key)
{
	return &line->strings[key - JSONL_SCHEMA];
}

bool jsonl_escaped_string_is(const struct jsonl_string *string, const char *word);

static inline bool jsonl_string_is(const struct jsonl_string *string, const char *word)
{
	if (UNLIKELY(string->escaped))
		return jsonl_escaped_string_is(string, word);
	return string->length == strlen(word) && memcmp(string->bytes, word, strlen(word)) == 0;
}

#endif
