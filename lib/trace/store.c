#include "lib/trace/store.h"

#include <errno.h>
#include <stdlib.h>

#include "lib/base/huge_pages.h"

struct store_allocator store_allocator = { realloc, free };

struct index_slot {
	uint64_t key;
	uint32_t number_plus_one;
} __attribute__((packed, aligned(4)));

void *store_resize(void *block, size_t count, size_t size)
{
	size_t bytes;
	void *resized = __builtin_mul_overflow(count, size, &bytes)
				? NULL
				: store_allocator.resize(block, bytes ? bytes : 1);
	if (resized)
		return with_huge_pages(resized, bytes);
	errno = ENOMEM;
	return NULL;
}

void *store_new(size_t count, size_t size)
{
	void *block = store_resize(NULL, count, size);
	return block ? memset(block, 0, count * size) : NULL;
}

void store_free(void *block)
{
	int cause = errno;
	store_allocator.release(block);
	errno = cause;
}

bool vector_grow(void *items_variable, size_t *capacity, size_t wanted, size_t size)
{
	if (wanted >= NO_NUMBER) {
		errno = ENOMEM;
		return false;
	}
	size_t count = smaller(larger(wanted, 2 * (uint64_t)*capacity), NO_NUMBER - 1);
	void *items;
	memcpy((void *)&items, items_variable, sizeof items);
	items = store_resize(items, count, size);
	if (!items)
		return false;
	memcpy(items_variable, (void *)&items, sizeof items);
	*capacity = count;
	return true;
}

/* The key's slot, or the empty one where it belongs. */
static struct index_slot *find_slot(const struct index *index, uint64_t key)
{
	size_t at = (key ^ key >> 29) * GOLDEN_RATIO >> (__builtin_clzll(index->size) + 1);
	while (index->slots[at].number_plus_one && index->slots[at].key != key)
		at = (at + 1) & (index->size - 1);
	return &index->slots[at];
}

uint32_t index_find(const struct index *index, uint64_t key)
{
	return index->size ? find_slot(index, key)->number_plus_one - 1 : NO_NUMBER;
}

static bool grow_index(struct index *index)
{
	struct index grown = { .count = index->count, .size = index->size ? 2 * index->size : 8 };
	grown.slots = store_new(grown.size, sizeof *grown.slots);
	if (!grown.slots)
		return false;
	for (size_t i = 0; i < index->size; i++)
		if (index->slots[i].number_plus_one)
			*find_slot(&grown, index->slots[i].key) = index->slots[i];
	store_free(index->slots);
	*index = grown;
	return true;
}

bool index_add(struct index *index, uint64_t key, uint32_t number)
{
	if (index->count >= index->size / 2 && !grow_index(index))
		return false;
	*find_slot(index, key) = (struct index_slot){ key, number + 1 };
	index->count++;
	return true;
}

void index_free(struct index *index)
{
	store_free(index->slots);
	*index = (struct index){ 0 };
}

static uint64_t hash_bytes(const char *bytes, size_t length)
{
	uint64_t hash = UINT64_C(0xcbf29ce484222325); /* FNV-1a */
	for (size_t i = 0; i < length; i++)
		hash = (hash ^ (unsigned char)bytes[i]) * UINT64_C(0x100000001b3);
	return hash;
}

uint32_t texts_add(struct texts *texts, const char *string, size_t length)
{
	uint64_t key = hash_bytes(string, length);
	/* Strings with one hash take the keys that follow it. */
	for (uint32_t text; (text = index_find(&texts->by_hash, key)) != NO_NUMBER; key++)
		if (strncmp(texts_get(texts, text), string, length) == 0 &&
		    !texts_get(texts, text)[length])
			return text;
	uint32_t text = (uint32_t)texts->bytes.count;
	if (!VECTOR_RESERVE(texts->bytes, length + 1) || !index_add(&texts->by_hash, key, text))
		return NO_NUMBER;
	memcpy(texts->bytes.items + text, string, length);
	texts->bytes.items[text + length] = '\0';
	texts->bytes.count += length + 1;
	return text;
}
