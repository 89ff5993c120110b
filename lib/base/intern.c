#include "lib/base/intern.h"

#include <string.h>

#include "lib/base/alloc.h"
#include "lib/base/huge_pages.h"

struct intern_slot {
	uint32_t hash, number_plus_one;
};

struct intern_key {
	size_t start, length;
};

static uint64_t mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
	return hash ^ hash >> 32;
}

uint64_t intern_hash(const void *key, size_t length)
{
	const char *at = key;
	uint64_t hash = length, word;
	for (; length >= sizeof word; at += sizeof word, length -= sizeof word) {
		memcpy(&word, at, sizeof word);
		hash = mix(hash, word);
	}
	for (word = 0; length; length--)
		word = word << 8 | (unsigned char)*at++;
	return mix(hash, word);
}

static void grow_slots(struct intern *table)
{
	size_t count = table->slot_count ? 2 * table->slot_count : 256;
	struct intern_slot *slots =
		with_huge_pages(xcalloc(count, sizeof *slots), count * sizeof *slots);
	for (size_t i = 0; i < table->slot_count; i++) {
		if (!table->slots[i].number_plus_one)
			continue;
		size_t at = table->slots[i].hash & (count - 1);
		while (slots[at].number_plus_one)
			at = (at + 1) & (count - 1);
		slots[at] = table->slots[i];
	}
	free(table->slots);
	table->slots = slots;
	table->slot_count = count;
}

static void append_key(struct intern *table, const void *key, size_t length)
{
	size_t padded = (length + 7) & ~(size_t)7;
	if (padded >= table->capacity - table->length) {
		table->capacity = 2 * (table->length + padded) + 64;
		table->bytes = with_huge_pages(xreallocarray(table->bytes, table->capacity, 1),
					       table->capacity);
	}
	memcpy(table->bytes + table->length, key, length);
	*ARRAY_ADD(table->keys, table->count) = (struct intern_key){ table->length, length };
	table->length += padded;
}

/* The key's slot, or the empty one where it belongs. */
static inline struct intern_slot *find_slot(const struct intern *table, const void *key,
					    size_t length, uint32_t hash)
{
	size_t mask = table->slot_count - 1, at = hash & mask;
	for (; table->slots[at].number_plus_one; at = (at + 1) & mask) {
		if (table->slots[at].hash != hash)
			continue;
		const struct intern_key *known = &table->keys[table->slots[at].number_plus_one - 1];
		if (known->length == length &&
		    memcmp(table->bytes + known->start, key, length) == 0)
			break;
	}
	return &table->slots[at];
}

uint32_t intern_add(struct intern *table, const void *key, size_t length)
{
	if (table->count >= table->slot_count / 2)
		grow_slots(table);
	uint32_t hash = (uint32_t)intern_hash(key, length);
	struct intern_slot *slot = find_slot(table, key, length, hash);
	if (!slot->number_plus_one) {
		append_key(table, key, length);
		*slot = (struct intern_slot){ hash, table->count };
	}
	return slot->number_plus_one - 1;
}

uint32_t intern_find(const struct intern *table, const void *key, size_t length)
{
	if (!table->count)
		return INTERN_ABSENT;
	return find_slot(table, key, length, (uint32_t)intern_hash(key, length))->number_plus_one -
	       1;
}

const void *intern_key(const struct intern *table, uint32_t number, size_t *length)
{
	if (length)
		*length = table->keys[number].length;
	return table->bytes + table->keys[number].start;
}

void intern_free(struct intern *table)
{
	free(table->slots);
	free(table->keys);
	free(table->bytes);
}
