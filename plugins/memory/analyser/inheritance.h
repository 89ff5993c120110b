/* The blocks that a fork leaves in two processes. Such a block counts once in peak_bytes, for as
 * long as any process holds it.
 *
 * At a fork, each live block of the parent enters one table of shared blocks, with a count of its
 * holders. A process's holding is a bit for each slot of that table, so a child costs little
 * memory. The block stays in the accounts of the process that made it until that one lets go, and
 * then moves to its site's `inherited` share. Only malloc's heap is followed in this way. */
#ifndef PLUGINS_MEMORY_ANALYSER_INHERITANCE_H
#define PLUGINS_MEMORY_ANALYSER_INHERITANCE_H

#include "plugins/memory/analyser/blocks.h"
#include "plugins/memory/analyser/mappings.h"

struct analyser;
struct process;
struct heap;

struct holding {
	VECTOR(uint64_t) bits;
};

/* A fork whose child has yet to appear. */
struct pending_fork {
	struct holding holding;
	struct mappings mappings;
	uint64_t time_ns;
	uint32_t number;
};

struct inheritance {
	/* An address may be here more than once. `site` is of the findings, and `thread` counts
	 * the holders. */
	struct blocks shared;
	VECTOR(struct pending_fork) forks;
};

bool inheritance_fork(struct heap *parent, uint32_t number, uint64_t time_ns);
/* Gives the child what its parent held. False if that is unknown. */
bool inheritance_adopt(struct process *child, uint32_t number);
/* Forgets the fork of that number, and those that were made before that time. */
void inheritance_cancel(struct analyser *analyser, uint32_t number, uint64_t before_ns);
/* For a block that is not in the heap's own table, and for one that still is. */
void inheritance_free_inherited(struct heap *heap, uint64_t address);
void inheritance_free_own(struct heap *heap, uint64_t address);
/* The process lets go of every shared block. Its own blocks must still be in its table. */
void inheritance_leave(struct process *process);
void inheritance_free(struct inheritance *inheritance);

/* The first slot from that one on which it holds, or 0. */
static inline uint32_t holding_next(const struct holding *holding, uint32_t slot)
{
	for (size_t word = slot / 64; word < holding->bits.count; word++, slot = 0) {
		uint64_t bits = holding->bits.items[word] & UINT64_MAX << slot % 64;
		if (bits)
			return (uint32_t)word * 64 + (uint32_t)__builtin_ctzll(bits);
	}
	return 0;
}

#define HOLDING_EACH(slot, holding) \
	for (uint32_t slot = 0; ((slot) = holding_next(holding, (slot) + 1));)

#endif
