/* The tracer's hash table, which takes no memory from malloc. A forked child finds it zeroed. */
#ifndef PLUGINS_MEMORY_PRELOAD_TABLE_H
#define PLUGINS_MEMORY_PRELOAD_TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct table_entry {
	uint64_t first, second, value;
};

/* Maps two words to a third that is not 0. */
struct table {
	struct table_entry *entries;
	size_t mask, count;
};

void table_init(struct table *table);
void table_clear(struct table *table);
bool table_grow(struct table *table);
/* The key must be new. False if there is no room. */
bool table_add(struct table *table, uint64_t first, uint64_t second, uint64_t value);

static inline size_t table_bytes(const struct table *table)
{
	return (table->mask + 1) * sizeof *table->entries;
}

/* The entry with that key, or the empty one where it would go. */
static inline struct table_entry *table_probe(const struct table *table, uint64_t first,
					      uint64_t second)
{
	size_t i = (first * UINT64_C(0x9e3779b97f4a7c15) + second * UINT64_C(0xd6e8feb86659fd93)) >>
		   40;
	for (;; i++) {
		struct table_entry *entry = &table->entries[i & table->mask];
		if (__builtin_expect(entry->first == first && entry->second == second, 1) ||
		    !entry->value)
			return entry;
	}
}

/* 0 if it is absent. */
static inline uint64_t table_get(const struct table *table, uint64_t first, uint64_t second)
{
	return table_probe(table, first, second)->value;
}

#endif
