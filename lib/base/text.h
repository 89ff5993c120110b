/* A growing string, and small questions about strings. */
#ifndef LIB_BASE_TEXT_H
#define LIB_BASE_TEXT_H

#include <stdbool.h>

#include "lib/base/alloc.h"

/* Starts zeroed. `data` is NULL or ends in a NUL. */
struct text {
	char *data;
	size_t length, capacity;
};

void text_add(struct text *text, const char *string);
void text_add_bytes(struct text *text, const void *bytes, size_t length);
void text_addf(struct text *text, const char *format, ...) PRINTF_LIKE(2);
void text_truncate(struct text *text, size_t length);
const char *text_string(const struct text *text) NEVER_NULL;
char *text_take(struct text *text) NEVER_NULL; /* leaves it empty */
void text_free(struct text *text);
#define AUTO_TEXT CLEANUP(text_free)

bool str_equal(const char *a, const char *b); /* NULL equals only NULL */
bool str_starts(const char *string, const char *prefix);
bool str_ends(const char *string, const char *suffix);
/* Compares keys as users type them: letter case is ignored, and '-' equals '_'. */
bool key_equal(const char *a, const char *b);

/* The length of the valid UTF-8 sequence at `bytes`, or 0 if there is none. */
size_t utf8_sequence_length(const char *bytes, size_t available);
bool utf8_is_valid(const char *string);
/* A copy in which each invalid byte is U+FFFD. */
char *utf8_repair(const char *bytes, size_t length) NEVER_NULL;
/* A copy that is safe on one line of a terminal: control and invalid bytes become \xNN. */
char *str_printable(const char *string) NEVER_NULL;

/* The candidate (NULL ends them) that `typed` is probably a slip for, or NULL. */
const char *str_nearest(const char *typed, const char *const *candidates);

#endif
