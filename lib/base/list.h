/* Short, ordered collections of owned strings. Both start zeroed. */
#ifndef LIB_BASE_LIST_H
#define LIB_BASE_LIST_H

#include <stdbool.h>

#include "lib/base/alloc.h"

struct strlist {
	char **items; /* NULL, or ends at a NULL */
	size_t count;
};

void strlist_add(struct strlist *list, const char *string);
void strlist_add_owned(struct strlist *list, char *string);
void strlist_add_all(struct strlist *list, const char *const *strings);
/* Adds the pieces of `string` between separators, without surrounding blanks or empty ones. */
void strlist_add_split(struct strlist *list, const char *string, char separator);
bool strlist_contains(const struct strlist *list, const char *string);
const char *const *strlist_words(const struct strlist *list) NEVER_NULL;
char *strlist_join(const struct strlist *list, const char *separator) NEVER_NULL;
void strlist_free(struct strlist *list);
#define AUTO_STRLIST CLEANUP(strlist_free)

struct pair {
	char *name, *value;
};

struct pairs {
	struct pair *items;
	size_t count;
};

void pairs_set(struct pairs *pairs, const char *name, const char *value);
void pairs_set_all(struct pairs *pairs, const struct pairs *more);
const char *pairs_get(const struct pairs *pairs, const char *name);
void pairs_free(struct pairs *pairs);
#define AUTO_PAIRS CLEANUP(pairs_free)

#endif
