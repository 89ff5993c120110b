/* The longest lifetimes, or the largest live blocks, of one pool. Names break ties between pools
 * and are known only at the end, so each pool keeps its own best. */
#ifndef PLUGINS_MEMORY_ANALYSER_RANKING_H
#define PLUGINS_MEMORY_ANALYSER_RANKING_H

#include "lib/trace/store.h"

struct occurrence {
	uint64_t weight; /* the lifetime, or a live block's size */
	uint64_t address, size, process, heap, allocated_ns, allocation_thread;
	uint64_t freed_ns, free_thread, reported_size, free_order; /* 0 for a live block */
	uint32_t pool;
	uint32_t regressed; /* it was freed before it was allocated */
};

struct ranking {
	VECTOR(struct occurrence) kept; /* a binary heap with the last in rank on top */
};

/* What the rankings of all pools share. */
struct ranking_rule {
	uint64_t limit;
	bool by_pool; /* any one pool may be asked for, so no pool's rows displace another's */
	uint64_t floor; /* nothing lighter can be shown */
};

/* Before and after the pool's name in the order of rows. */
int occurrence_compare_weight(const struct occurrence *a, const struct occurrence *b);
int occurrence_compare_place(const struct occurrence *a, const struct occurrence *b);

bool ranking_offer(struct ranking *ranking, struct ranking_rule *rule,
		   const struct occurrence *offered);

static inline bool ranking_may_take(const struct ranking *ranking, const struct ranking_rule *rule,
				    uint64_t weight)
{
	return weight >= rule->floor && (ranking->kept.count < rule->limit ||
					 (rule->limit && weight >= ranking->kept.items[0].weight));
}

#endif
