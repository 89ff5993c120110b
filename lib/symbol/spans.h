/* Address ranges, each with a number of its user's choosing, and the search among them. */
#ifndef LIB_SYMBOL_SPANS_H
#define LIB_SYMBOL_SPANS_H

#include <stddef.h>
#include <stdint.h>

struct span {
	uint64_t start, end, value;
	uint64_t reach; /* the highest end of this span and those before it */
};

/* Starts zeroed. */
struct spans {
	struct span *items;
	size_t count;
};

void spans_add(struct spans *spans, uint64_t start, uint64_t end, uint64_t value);
void spans_sort(struct spans *spans); /* after the last add, before the first find */
/* Of those that hold the address: the one that starts last, and then has the highest value. */
const struct span *spans_find(const struct spans *spans, uint64_t address);
void spans_free(struct spans *spans);

#endif
