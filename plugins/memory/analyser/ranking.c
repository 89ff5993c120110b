#include "plugins/memory/analyser/ranking.h"

int occurrence_compare_weight(const struct occurrence *a, const struct occurrence *b)
{
	return order_of(b->weight, a->weight) ?: order_of(a->regressed, b->regressed);
}

int occurrence_compare_place(const struct occurrence *a, const struct occurrence *b)
{
	if (a->address != b->address)
		return order_of(a->address, b->address);
	if (a->free_order != b->free_order)
		return order_of(a->free_order, b->free_order);
	return order_of(a->process, b->process) ?: order_of(a->heap, b->heap);
}

static bool ranks_after(const struct occurrence *a, const struct occurrence *b)
{
	return (occurrence_compare_weight(a, b) ?: occurrence_compare_place(a, b)) > 0;
}

static void sift_up(struct occurrence *heap, size_t at, const struct occurrence *added)
{
	for (; at && ranks_after(added, &heap[(at - 1) / 2]); at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = *added;
}

static void replace_top(struct occurrence *heap, size_t count, const struct occurrence *added)
{
	size_t at = 0;
	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count && ranks_after(&heap[child + 1], &heap[child]);
		if (!ranks_after(&heap[child], added))
			break;
		heap[at] = heap[child];
	}
	heap[at] = *added;
}

bool ranking_offer(struct ranking *ranking, struct ranking_rule *rule,
		   const struct occurrence *offered)
{
	if (ranking->kept.count < rule->limit) {
		if (!VECTOR_RESERVE(ranking->kept, 1))
			return false;
		sift_up(ranking->kept.items, ranking->kept.count++, offered);
	} else if (ranks_after(ranking->kept.items, offered)) {
		replace_top(ranking->kept.items, ranking->kept.count, offered);
	}
	if (ranking->kept.count == rule->limit && !rule->by_pool)
		rule->floor = larger(rule->floor, ranking->kept.items[0].weight);
	return true;
}
