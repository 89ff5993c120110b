#include "plugins/memory/preload/table.h"

#include <sys/mman.h>

enum { FIRST_CAPACITY = 512, HUGE_PAGE = 2 << 20 };

/* Lets an empty table be searched like any other. */
static struct table_entry no_entry;

void *pages_map(size_t size)
{
	void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (pages == MAP_FAILED)
		return NULL;
	if (madvise(pages, size, MADV_WIPEONFORK) != 0) {
		munmap(pages, size);
		return NULL;
	}
	if (size >= HUGE_PAGE)
		madvise(pages, size, MADV_HUGEPAGE);
	return pages;
}

void pages_unmap(void *pages, size_t size)
{
	munmap(pages, size);
}

void table_init(struct table *table)
{
	*table = (struct table){ .entries = &no_entry };
}

void table_clear(struct table *table)
{
	if (table->mask)
		pages_unmap(table->entries, table_bytes(table));
	table_init(table);
}

static bool grow(struct table *table)
{
	size_t capacity = table->mask ? (table->mask + 1) * 4 : FIRST_CAPACITY;
	struct table larger = { pages_map(capacity * sizeof *table->entries), capacity - 1,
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
	if (table->count >= room && !grow(table))
		return false;
	*table_probe(table, first, second) = (struct table_entry){ first, second, value };
	table->count++;
	return true;
}
