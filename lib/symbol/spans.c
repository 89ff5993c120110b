#include "lib/symbol/spans.h"

#include "lib/base/alloc.h"

void spans_add(struct spans *spans, uint64_t start, uint64_t end, uint64_t value)
{
	/* Linkers move what they discard to address 0. */
	if (start != 0 && start < end)
		*ARRAY_ADD(spans->items, spans->count) = (struct span){ start, end, value };
}

static int compare_spans(const void *left, const void *right)
{
	const struct span *a = left, *b = right;
	if (a->start != b->start)
		return a->start < b->start ? -1 : 1;
	return (a->value > b->value) - (a->value < b->value);
}

void spans_sort(struct spans *spans)
{
	if (spans->count)
		qsort(spans->items, spans->count, sizeof *spans->items, compare_spans);
	uint64_t reach = 0;
	for (size_t i = 0; i < spans->count; i++) {
		if (spans->items[i].end > reach)
			reach = spans->items[i].end;
		spans->items[i].reach = reach;
	}
}

const struct span *spans_find(const struct spans *spans, uint64_t address)
{
	size_t low = 0, high = spans->count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (spans->items[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	while (low-- > 0 && spans->items[low].reach > address)
		if (spans->items[low].end > address)
			return &spans->items[low];
	return NULL;
}

void spans_free(struct spans *spans)
{
	free(spans->items);
	*spans = (struct spans){ 0 };
}
