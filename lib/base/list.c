#include "lib/base/list.h"

#include <string.h>

#include "lib/base/text.h"

void strlist_add_owned(struct strlist *list, char *string)
{
	if (!list->items)
		list->items = array_grow(NULL, 0, sizeof(char *));
	list->items[list->count++] = string;
	list->items = array_grow(list->items, list->count, sizeof(char *));
}

void strlist_add(struct strlist *list, const char *string)
{
	strlist_add_owned(list, xstrdup(string));
}

void strlist_add_all(struct strlist *list, const char *const *strings)
{
	for (; strings && *strings; strings++)
		strlist_add(list, *strings);
}

void strlist_add_split(struct strlist *list, const char *string, char separator)
{
	while (*string) {
		const char *end = strchrnul(string, separator), *last = end;
		while (string < end && strchr(" \t", *string))
			string++;
		while (last > string && strchr(" \t", last[-1]))
			last--;
		if (last > string)
			strlist_add_owned(list, xstrndup(string, (size_t)(last - string)));
		string = *end ? end + 1 : end;
	}
}

bool strlist_contains(const struct strlist *list, const char *string)
{
	for (size_t i = 0; i < list->count; i++)
		if (str_equal(list->items[i], string))
			return true;
	return false;
}

const char *const *strlist_words(const struct strlist *list)
{
	static const char *const none[] = { NULL };
	return list->items ? (const char *const *)list->items : none;
}

char *strlist_join(const struct strlist *list, const char *separator)
{
	struct text joined = { 0 };
	for (size_t i = 0; i < list->count; i++) {
		if (i)
			text_add(&joined, separator);
		text_add(&joined, list->items[i]);
	}
	return text_take(&joined);
}

void strlist_free(struct strlist *list)
{
	for (size_t i = 0; i < list->count; i++)
		free(list->items[i]);
	free(list->items);
	*list = (struct strlist){ 0 };
}

static struct pair *find_pair(const struct pairs *pairs, const char *name)
{
	for (size_t i = 0; i < pairs->count; i++)
		if (str_equal(pairs->items[i].name, name))
			return &pairs->items[i];
	return NULL;
}

void pairs_set(struct pairs *pairs, const char *name, const char *value)
{
	char *copy = xstrdup(value);
	struct pair *pair = find_pair(pairs, name);
	if (!pair) {
		pair = ARRAY_ADD(pairs->items, pairs->count);
		pair->name = xstrdup(name);
	}
	free(pair->value);
	pair->value = copy;
}

void pairs_set_all(struct pairs *pairs, const struct pairs *more)
{
	for (size_t i = 0; i < more->count; i++)
		pairs_set(pairs, more->items[i].name, more->items[i].value);
}

const char *pairs_get(const struct pairs *pairs, const char *name)
{
	const struct pair *pair = find_pair(pairs, name);
	return pair ? pair->value : NULL;
}

void pairs_free(struct pairs *pairs)
{
	for (size_t i = 0; i < pairs->count; i++) {
		free(pairs->items[i].name);
		free(pairs->items[i].value);
	}
	free(pairs->items);
	*pairs = (struct pairs){ 0 };
}
