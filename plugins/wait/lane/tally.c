#include "plugins/wait/lane/tally.h"

#include "lib/base/alloc.h"

struct tally *tally_add(struct tally **table, const char *text, double amount)
{
	struct tally *tally;
	HASH_FIND_STR(*table, text, tally);
	if (!tally) {
		tally = xcalloc(1, sizeof *tally);
		tally->text = xstrdup(text);
		HASH_ADD_STR(*table, text, tally);
	}
	tally->sum += amount;
	return tally;
}

static int compare(const struct tally *a, const struct tally *b)
{
	return a->sum != b->sum ? (a->sum < b->sum) - (a->sum > b->sum) : strcmp(a->text, b->text);
}

void tally_sort(struct tally **table)
{
	HASH_SORT(*table, compare);
}

void tally_free(struct tally **table)
{
	struct tally *tally = *table;
	HASH_CLEAR(hh, *table);
	for (struct tally *next; tally; tally = next) {
		next = tally->hh.next;
		free(tally->text);
		free(tally);
	}
}
