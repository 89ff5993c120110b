#include "plugins/wss/sampler/overlap.h"

#include <stdlib.h>

static int64_t least(int64_t a, int64_t b)
{
	return a < b ? a : b;
}

static int64_t most(int64_t a, int64_t b)
{
	return a > b ? a : b;
}

static int compare_backing(const struct mapping_usage *a, const struct mapping_usage *b)
{
	if (a->kind != b->kind)
		return a->kind < b->kind ? -1 : 1;
	if (a->device != b->device)
		return a->device < b->device ? -1 : 1;
	return (a->inode > b->inode) - (a->inode < b->inode);
}

static int compare_places(const void *left, const void *right)
{
	const struct mapping_usage *a = left, *b = right;
	int order = compare_backing(a, b);
	return order ? order : (a->start > b->start) - (a->start < b->start);
}

struct totals {
	int64_t referenced, resident;
};

static int compare_processes(const void *left, const void *right)
{
	const struct mapping_usage *a = left, *b = right;
	return (a->pid > b->pid) - (a->pid < b->pid);
}

/* An anonymous page that an ended process shared lives on in another, and counts there. A file's
 * pages may be shared with strangers, so only the length of the range limits those. */
static void add_piece(struct touched *sum, struct mapping_usage *mappings, size_t count,
		      int64_t length)
{
	int64_t distinct = mappings->inode ? length : 0, own_pages = 0;
	struct totals all = { 0 }, one = { 0 }; /* over all processes, and over one's mappings */
	int64_t most_resident = 0, most_shared = 0;
	qsort(mappings, count, sizeof *mappings, compare_processes);
	for (size_t i = 0; i < count; i++) {
		const struct mapping_usage *mapping = &mappings[i];
		if (mapping->inode)
			distinct += mapping->anonymous;
		else
			distinct += mapping->has_ended ? mapping->resident - mapping->shared
						       : mapping->proportional;
		if (i > 0 && mapping->pid != mapping[-1].pid)
			one = (struct totals){ 0 };
		int64_t touched_alone = most(mapping->referenced - mapping->shared, 0);
		own_pages += touched_alone;
		all.referenced += mapping->referenced;
		all.resident += mapping->resident;
		one.referenced += mapping->referenced - touched_alone;
		one.resident += mapping->resident;
		most_shared = most(most_shared, one.referenced);
		most_resident = most(most_resident, one.resident);
	}
	if (!mappings->inode)
		distinct = most(distinct, most_resident);
	int64_t upper = least(all.referenced, distinct);
	sum->by_kind[mappings->kind] += upper;
	sum->doubtful[mappings->kind] += most(upper - own_pages - most_shared, 0);
	sum->resident += least(all.resident, distinct);
}

/* What later mappings say of some of the bytes in an earlier one's range. */
struct bounds {
	int64_t low, high;
};

static void add_bounds(struct bounds *bounds, int64_t bytes, int64_t outside_range)
{
	bounds->low += most(bytes - outside_range, 0);
	bounds->high += bytes;
}

/* Mappings split, merge and grow, so those of the later reading are matched by their addresses. */
static void update_shares(struct mapping_usage *old, const struct mapping_usage *now,
			  const struct mapping_usage *end)
{
	struct bounds resident = { 0 }, proportional = { 0 }, shared = { 0 };
	for (; now < end && now->address < old->end_address; now++) {
		if (now->inode)
			continue;
		int64_t outside = most((int64_t)(old->address - now->address), 0) +
				  most((int64_t)(now->end_address - old->end_address), 0);
		add_bounds(&resident, now->resident, outside);
		add_bounds(&proportional, now->proportional, outside);
		add_bounds(&shared, now->shared, outside);
	}
	int64_t lost = most(old->resident - resident.low, 0);
	old->proportional = least(most(old->proportional, proportional.low),
				  least(proportional.high + lost, old->resident));
	old->shared =
		least(most(old->shared, shared.low), least(shared.high + lost, old->resident));
}

void overlap_update_shares(struct usage *earlier, const struct usage *later)
{
	for (size_t i = 0, j = 0; later->count && i < earlier->count; i++) {
		struct mapping_usage *old = &earlier->mappings[i];
		while (j < later->count && later->mappings[j].end_address <= old->address)
			j++;
		if (!old->inode)
			update_shares(old, later->mappings + j, later->mappings + later->count);
	}
}

struct touched overlap_sum(struct mapping_usage *mappings, size_t count)
{
	struct touched sum = { 0 };
	if (count)
		qsort(mappings, count, sizeof *mappings, compare_places);
	for (size_t first = 0, next; first < count; first = next) {
		uint64_t start = mappings[first].start, end = mappings[first].end;
		for (next = first + 1; next < count && mappings[next].start < end &&
				       compare_backing(&mappings[first], &mappings[next]) == 0;
		     next++)
			end = mappings[next].end > end ? mappings[next].end : end;
		add_piece(&sum, &mappings[first], next - first, (int64_t)(end - start));
	}
	return sum;
}
