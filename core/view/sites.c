#include "core/view/sites.h"

#include <string.h>

#include "core/view/rooted_stacks.h"
#include "lib/base/file.h"

struct entry {
	const struct profile_frame *leaf;
	const char *caller;
	const int64_t *values;
};

static int compare_optional(const char *a, const char *b)
{
	return strcmp(a ? a : "", b ? b : "");
}

/* Static functions of one name in two files are two sites. */
static int compare_functions(const struct profile_frame *a, const struct profile_frame *b)
{
	if (!a || !b || a == b)
		return !!a - !!b;
	int order = strcmp(a->function, b->function);
	if (order == 0)
		order = compare_optional(a->module, b->module);
	return order ? order : compare_optional(a->file, b->file);
}

static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;
	int order = compare_functions(a->leaf, b->leaf);
	return order ? order : compare_optional(a->caller, b->caller);
}

static int compare_sites(const void *left, const void *right)
{
	const struct site *a = left, *b = right;
	if (a->values[0] != b->values[0])
		return a->values[0] < b->values[0] ? 1 : -1;
	return compare_functions(a->frame, b->frame);
}

static struct entry entry_of(const struct profile *profile, const struct profile_stack *stack)
{
	return (struct entry){
		.leaf = stack->depth ? &profile->frames[stack->frames[0]] : NULL,
		.caller = stack->depth > 1 ? profile->frames[stack->frames[1]].function : NULL,
		.values = stack->values,
	};
}

/* Sums the entries of one function, which are in order of caller, and gives the next one's. */
static const struct entry *gather(struct site *site, size_t column_count, const struct entry *entry,
				  const struct entry *end)
{
	*site = (struct site){ entry->leaf, true, xcalloc(column_count, sizeof *site->values) };
	const char *caller = NULL;
	int64_t from_caller = 0;
	for (; entry < end && compare_functions(entry->leaf, site->frame) == 0; entry++) {
		for (size_t i = 0; i < column_count; i++)
			site->values[i] += entry->values[i];
		site->one_line &=
			site->frame && entry->leaf && entry->leaf->line == site->frame->line;
		from_caller =
			entry->values[0] + (str_equal(caller, entry->caller) ? from_caller : 0);
		caller = entry->caller;
		if (from_caller > site->caller_value) {
			site->caller = caller;
			site->caller_value = from_caller;
		}
	}
	return entry;
}

struct sites sites_rank(const struct profile *profile)
{
	size_t count = profile->stack_count;
	AUTO_FREE struct entry *entries = xcalloc(count + 1, sizeof *entries);
	for (size_t i = 0; i < count; i++)
		entries[i] = entry_of(profile, &profile->stacks[i]);
	qsort(entries, count, sizeof *entries, compare_entries);

	struct sites sites = { 0 };
	for (const struct entry *next = entries; next < entries + count;)
		next = gather(ARRAY_ADD(sites.items, sites.count), profile->column_count, next,
			      entries + count);
	if (sites.count)
		qsort(sites.items, sites.count, sizeof *sites.items, compare_sites);
	return sites;
}

void sites_free(struct sites *sites)
{
	for (size_t i = 0; i < sites->count; i++)
		free(sites->items[i].values);
	free(sites->items);
	*sites = (struct sites){ 0 };
}

const char *site_function(const struct site *site)
{
	return site->frame ? site->frame->function : STACK_UNKNOWN;
}

char *site_place(const struct site *site)
{
	const struct profile_frame *frame = site->frame;
	if (frame && frame->file && frame->line && site->one_line)
		return xasprintf("%s:%u", path_base(frame->file), frame->line);
	const char *path = !frame ? NULL : frame->file ? frame->file : frame->module;
	return xasprintf("%s", path ? path_base(path) : "");
}
