#include "lib/unwind/jit_map.h"

#include <string.h>

#include "lib/base/alloc.h"
#include "lib/base/lines.h"
#include "lib/base/text.h"

static int compare_addresses(const void *a, const void *b)
{
	const struct jit_address *left = a, *right = b;
	return (left->address > right->address) - (left->address < right->address);
}

static size_t first_from(const struct jit_address *addresses, size_t count, uint64_t start)
{
	size_t low = 0;
	while (count) {
		size_t half = count / 2;
		bool is_before = addresses[low + half].address < start;
		low += is_before ? half + 1 : 0;
		count = is_before ? count - half - 1 : half;
	}
	return low;
}

/* A number, and the blanks that must follow it. */
static bool take_number(char **text, uint64_t *number)
{
	char *end;
	*number = strtoull(*text, &end, 16);
	size_t blanks = end > *text ? strspn(end, " \t") : 0;
	*text = end + blanks;
	return blanks > 0;
}

/* The map has no times, so it cannot say which of two functions lay there when it was sampled. */
static void give_name(struct jit_address *address, const char *name)
{
	if (*address->name && !str_equal(*address->name, name))
		address->is_reused = true;
	free(*address->name);
	*address->name = address->is_reused ? NULL : xstrdup(name);
}

void jit_map_name(const char *path, struct jit_address *addresses, size_t count)
{
	AUTO_LINES struct lines lines = { 0 };
	AUTO_ERROR struct error error = { 0 };
	if (!count || !lines_open(&lines, path, JIT_LINE_LIMIT, &error))
		return;
	qsort(addresses, count, sizeof *addresses, compare_addresses);
	while (lines_next(&lines, &error) && lines.offset <= JIT_BYTES_LIMIT) {
		char *name = lines.line;
		uint64_t start, size;
		if (!take_number(&name, &start) || !take_number(&name, &size) || !name[0])
			continue;
		size_t length = strnlen(name, JIT_NAME_LIMIT);
		while (length > 1 && strchr(" \t", name[length - 1]))
			length--;
		name[length] = '\0';
		for (size_t i = first_from(addresses, count, start);
		     i < count && addresses[i].address - start < size; i++)
			give_name(&addresses[i], name);
	}
}
