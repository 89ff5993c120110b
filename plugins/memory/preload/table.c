#include "plugins/memory/preload/table.h"

#include "lib/ring/writer.h"

enum { FIRST_CAPACITY = 512 };

/* Lets an empty table be searched like any other. */
static struct table_entry no_entry;

void table_init(struct table *table)
{
	*table = (struct table){ .entries = &no_entry };
}

void table_clear(struct table *table)
{
	if (table->mask)
		ring_unmap_private(table->entries, table_bytes(table));
	table_init(table);
}

bool table_grow(struct table *table)
{
	size_t capacity = table->mask ? (table->mask + 1) * 4 : FIRST_CAPACITY;
	struct table larger = { ring_map_private(capacity * sizeof *table->entries), capacity - 1,
				table->count };
	if (!larger.entries)
		return false;
	/* Probing reads a page before it writes to it, which would fault twice. */
	for (size_t i = 0; i < capacity; i += 128)
		((volatile struct table_entry *)larger.entries)[i].value = 0;
	for (size_t i = 0; i <= table->mask; i++) {
		const struct table_entry *entry = &table->entries[i];
		if (entry->value)
			*table_probe(&larger, entry->first, entry->second) = *entry;
	}
	table_clear(table);
	*table = larger;
	return true;
}

bool table_add(struct table *table, uint64_t first, uint64_t second, uint64_t value)
{
	/* A collision costs a mispredicted branch, so small tables are kept sparse. */
	size_t room = table->mask < 1 << 15 ? table->mask / 4 : table->mask / 2;
	if (table->count >= room && !table_grow(table))
		return false;
	*table_probe(table, first, second) = (struct table_entry){ first, second, value };
	table->count++;
	return true;
}
