/* The live blocks of one heap, by address.
 *
 * A chained hash table in which only the page is hashed: neighbours in a page get neighbouring
 * buckets, so the analyser's cache misses follow the program's own, as with a shadow table. Unlike
 * one, it takes any address and grows only with the blocks. */
#ifndef PLUGINS_MEMORY_ANALYSER_BLOCKS_H
#define PLUGINS_MEMORY_ANALYSER_BLOCKS_H

#include "lib/trace/store.h"

struct block {
	uint64_t address; /* 0 while the slot is unused */
	uint32_t next; /* in its bucket, or among the unused */
	uint32_t site;
	uint64_t size, time_ns, thread;
};

/* Starts zeroed, and needs one blocks_grow before use. Slot 0 stands for none. */
struct blocks {
	uint32_t *buckets;
	struct block *slots;
	uint32_t mask, shift, unused, used, capacity;
};

/* Moves every block and link. */
bool blocks_grow(struct blocks *blocks);
void blocks_free(struct blocks *blocks);

static inline uint32_t *blocks_bucket(const struct blocks *blocks, uint64_t address)
{
	/* Rotated, so that pages count from bit 0 and an odd address still changes the hash. */
	uint64_t page = (address >> 12 | address << 60) * GOLDEN_RATIO;
	return &blocks->buckets[((page >> blocks->shift) + (address >> 4 & 0xff)) & blocks->mask];
}

/* The link that names the block, or else the 0 that ends its bucket. */
static inline uint32_t *blocks_find(const struct blocks *blocks, uint64_t address)
{
	uint32_t *link = blocks_bucket(blocks, address);
	while (*link && blocks->slots[*link].address != address)
		link = &blocks->slots[*link].next;
	return link;
}

static inline bool blocks_full(const struct blocks *blocks)
{
	return blocks->used == blocks->capacity && !blocks->unused;
}

/* The caller fills the block in, with a `next` of 0. */
static inline struct block *blocks_insert(struct blocks *blocks, uint32_t *link)
{
	uint32_t slot = blocks->unused;
	if (slot)
		blocks->unused = blocks->slots[slot].next;
	else
		slot = blocks->used++;
	*link = slot;
	return &blocks->slots[slot];
}

static inline void blocks_remove(struct blocks *blocks, uint32_t *link)
{
	uint32_t slot = *link;
	struct block *block = &blocks->slots[slot];
	*link = block->next;
	block->address = 0;
	block->next = blocks->unused;
	blocks->unused = slot;
}

#endif
