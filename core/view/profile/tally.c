#include "core/view/profile/tally.h"

#include <stdbool.h>

void tally_add(struct tally *tally, size_t key, size_t part, int64_t value)
{
	if (value)
		*ARRAY_ADD(tally->items, tally->count) = (struct tally_entry){ key, part, value };
}

static int compare_numbers(const void *left, const void *right)
{
	const struct tally_entry *a = left, *b = right;
	if (a->key != b->key)
		return a->key < b->key ? -1 : 1;
	return (a->part > b->part) - (a->part < b->part);
}

static int compare_values(const void *left, const void *right)
{
	const struct tally_entry *a = left, *b = right;
	return a->value != b->value ? (a->value < b->value ? 1 : -1) : compare_numbers(a, b);
}

static void reduce(struct tally *tally, bool to_whole_sum)
{
	struct tally_entry *items = tally->items;
	size_t count = tally->count;
	if (count == 0)
		return;
	qsort(items, count, sizeof *items, compare_numbers);
	tally->count = 0;
	for (size_t next = 0; next < count;) {
		struct tally_entry heaviest = { items[next].key, .value = INT64_MIN };
		int64_t sum = 0;
		while (next < count && items[next].key == heaviest.key) {
			struct tally_entry part = items[next++];
			while (next < count && compare_numbers(&part, &items[next]) == 0)
				part.value += items[next++].value;
			heaviest = part.value > heaviest.value ? part : heaviest;
			sum += part.value;
		}
		heaviest.value = to_whole_sum ? sum : heaviest.value;
		items[tally->count++] = heaviest;
	}
	qsort(items, tally->count, sizeof *items, compare_values);
}

void tally_sum_by_key(struct tally *tally)
{
	reduce(tally, true);
}

void tally_keep_heaviest_parts(struct tally *tally)
{
	reduce(tally, false);
}

void tally_free(struct tally *tally)
{
	free(tally->items);
}
