#include "core/compare/google_names.h"

#include <uthash.h>

#include "core/record/value.h"

/* Beyond this, namesakes share the last name, so that no document takes quadratic time. */
enum { NAMESAKE_LIMIT = 1000 };

struct google_name {
	char *name;
	struct number_list orders;
	UT_hash_handle hh;
};

const char *google_entry_name(const json_object *entry)
{
	return json_get_string_or(entry, "run_name", json_get_string(entry, "name"));
}

double google_entry_order(const json_object *entry)
{
	return (double)json_get_int(entry, "family_index", 0) * 0x1p24 +
	       (double)json_get_int(entry, "per_family_instance_index", 0);
}

void google_names_add(struct google_name **names, const json_object *entry)
{
	const char *name = google_entry_name(entry);
	double order = google_entry_order(entry);
	struct google_name *found;
	if (!name)
		return;
	HASH_FIND_STR(*names, name, found);
	if (!found) {
		found = xcalloc(1, sizeof *found);
		found->name = xstrdup(name);
		HASH_ADD_KEYPTR(hh, *names, found->name, strlen(name), found);
	}
	EACH(known, found->orders)
		if (*known == order)
			return;
	if (found->orders.count < NAMESAKE_LIMIT)
		*ARRAY_ADD(found->orders.items, found->orders.count) = order;
}

char *google_names_distinct(struct google_name *names, const char *name, double order)
{
	struct google_name *found;
	HASH_FIND_STR(names, name, found);
	size_t earlier = 0;
	for (size_t i = 0; found && i < found->orders.count; i++)
		earlier += found->orders.items[i] < order;
	return earlier ? xasprintf("%s #%zu", name, earlier + 1) : xasprintf("%s", name);
}

void google_names_free(struct google_name **names)
{
	struct google_name *name = *names;
	HASH_CLEAR(hh, *names);
	for (struct google_name *next; name; name = next) {
		next = name->hh.next;
		free(name->name);
		free(name->orders.items);
		free(name);
	}
}
