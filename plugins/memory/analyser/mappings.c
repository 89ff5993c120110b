#include "plugins/memory/analyser/mappings.h"

#include "plugins/memory/analyser/analyser.h"

size_t mappings_find(const struct mappings *mappings, uint64_t address)
{
	size_t low = 0, high = mappings->each.count;
	while (low < high) {
		size_t middle = (low + high) / 2;
		if (mappings->each.items[middle].end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool insert(struct mappings *mappings, size_t place, struct mapping mapping)
{
	if (!VECTOR_RESERVE(mappings->each, 1))
		return false;
	struct mapping *at = &mappings->each.items[place];
	memmove(at + 1, at, (mappings->each.count++ - place) * sizeof *at);
	*at = mapping;
	return true;
}

/* Makes a mapping that spans the address into two. */
static bool split(struct mappings *mappings, uint64_t address)
{
	size_t place = mappings_find(mappings, address);
	if (place == mappings->each.count || mappings->each.items[place].start >= address)
		return true;
	if (!insert(mappings, place, mappings->each.items[place]))
		return false;
	mappings->each.items[place].end = mappings->each.items[place + 1].start = address;
	return true;
}

bool mappings_unmap(struct mappings *mappings, uint64_t start, uint64_t size)
{
	uint64_t end = add_saturating(start, size);
	if (!split(mappings, start) || !split(mappings, end))
		return false;
	size_t first = mappings_find(mappings, start), after = mappings_find(mappings, end);
	if (after > first)
		memmove(&mappings->each.items[first], &mappings->each.items[after],
			(mappings->each.count - after) * sizeof(struct mapping));
	mappings->each.count -= after - first;
	return true;
}

static uint32_t count_mapping(struct analyser *analyser, uint32_t stack, uint64_t size)
{
	struct findings *findings = &analyser->findings;
	uint32_t number = index_find(&analyser->mapping_numbers, stack);
	if (number == NO_NUMBER) {
		number = (uint32_t)findings->mappings.count;
		if (!VECTOR_PUSH(findings->mappings, (struct mapping_totals){ .stack = stack }) ||
		    !index_add(&analyser->mapping_numbers, stack, number))
			return NO_NUMBER;
	}
	struct mapping_totals *totals = &findings->mappings.items[number];
	totals->mappings++;
	totals->mapped_bytes = add_saturating(totals->mapped_bytes, size);
	return number;
}

bool mappings_map(struct process *process, uint64_t start, uint64_t size, uint32_t stack)
{
	struct mappings *mappings = &process->mappings;
	struct mapping mapping = { start, add_saturating(start, size), NO_NUMBER };
	if (mapping.end == start)
		return true;
	if (stack != NO_NUMBER &&
	    (mapping.totals = count_mapping(process->analyser, stack, size)) == NO_NUMBER)
		return false;
	return mappings_unmap(mappings, start, size) &&
	       insert(mappings, mappings_find(mappings, start), mapping);
}

bool mappings_inherit(struct mappings *child, const struct mappings *parent)
{
	VECTOR_EACH(mapping, parent->each)
		if (!VECTOR_PUSH(child->each, (struct mapping){ mapping->start, mapping->end,
								mapping->totals, true }))
			return false;
	return true;
}

void mappings_add_live(const struct process *process)
{
	VECTOR_EACH(mapping, process->mappings.each)
		if (mapping->totals != NO_NUMBER && !mapping->inherited)
			process->analyser->findings.mappings.items[mapping->totals].live_bytes +=
				mapping->end - mapping->start;
}
