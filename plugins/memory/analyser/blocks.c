#include "plugins/memory/analyser/blocks.h"

#include <errno.h>

enum { FIRST_CAPACITY = 8, SPARSE_CAPACITY = 1 << 17, CAPACITY_LIMIT = 1 << 30 };

bool blocks_grow(struct blocks *blocks)
{
	if (blocks->capacity == CAPACITY_LIMIT) {
		errno = ENOMEM;
		return false;
	}
	uint32_t capacity = blocks->capacity ? 2 * blocks->capacity : FIRST_CAPACITY;
	struct block *slots = store_resize(blocks->slots, capacity, sizeof *slots);
	if (!slots)
		return false;
	blocks->slots = slots;

	/* A shared bucket costs a mispredicted branch; in a large table a cache miss costs more. */
	uint64_t count = larger(4 * (uint64_t)capacity, 8 * smaller(capacity, SPARSE_CAPACITY));
	uint32_t *buckets = store_new(count, sizeof *buckets);
	if (!buckets)
		return false;
	store_free(blocks->buckets);
	blocks->buckets = buckets;
	blocks->mask = (uint32_t)(count - 1);
	blocks->shift = (uint32_t)__builtin_clzll(blocks->mask);
	blocks->capacity = capacity;
	blocks->used = (uint32_t)larger(blocks->used, 1);
	for (uint32_t slot = 1; slot < blocks->used; slot++) {
		if (!slots[slot].address)
			continue;
		uint32_t *bucket = blocks_bucket(blocks, slots[slot].address);
		slots[slot].next = *bucket;
		*bucket = slot;
	}
	return true;
}

void blocks_free(struct blocks *blocks)
{
	store_free(blocks->buckets);
	store_free(blocks->slots);
	*blocks = (struct blocks){ 0 };
}
