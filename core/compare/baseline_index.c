#include "core/compare/baseline_index.h"

#include <uthash.h>

struct baseline_key {
	char *text;
	size_t next, last; /* the entry to try first, and the end of their chain */
	UT_hash_handle hh;
};

static void add_key(struct baseline_index *index, const char *text, bool is_alias)
{
	size_t newest = index->count - 1;
	struct baseline_key *key;
	HASH_FIND_STR(index->keys, text, key);
	if (!key) {
		key = xmalloc(sizeof *key);
		*key = (struct baseline_key){ xstrdup(text), newest, newest };
		HASH_ADD_KEYPTR(hh, index->keys, key->text, strlen(text), key);
	} else if (!is_alias) {
		while (index->items[key->last].next_alike)
			key->last = index->items[key->last].next_alike;
		key->last = index->items[key->last].next_alike = newest;
	}
}

void baseline_index_add(struct baseline_index *index, const struct record *record,
			struct source_place place, const char *key, const char *alias)
{
	*ARRAY_ADD(index->items, index->count) =
		(struct baseline_entry){ label_of_record(record), place,
					 record->gate && !record->gate->count };
	add_key(index, key, false);
	if (alias)
		add_key(index, alias, true);
}

struct baseline_entry *baseline_index_take(struct baseline_index *index, const char *text)
{
	struct baseline_key *key;
	HASH_FIND_STR(index->keys, text, key);
	if (!key)
		return NULL;
	while (index->items[key->next].matched && index->items[key->next].next_alike)
		key->next = index->items[key->next].next_alike;
	struct baseline_entry *entry = &index->items[key->next];
	if (entry->matched)
		return NULL;
	entry->matched = true;
	return entry;
}

void baseline_index_free(struct baseline_index *index)
{
	struct baseline_key *key = index->keys;
	HASH_CLEAR(hh, index->keys);
	for (struct baseline_key *next; key; key = next) {
		next = key->hh.next;
		free(key->text);
		free(key);
	}
	EACH(entry, *index)
		free(entry->label);
	free(index->items);
}
