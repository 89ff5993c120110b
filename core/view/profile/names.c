#include "core/view/profile/names.h"

#include <uthash.h>

#include "core/view/profile/rooted_stacks.h"

struct numbered_name {
	size_t number;
	UT_hash_handle hh;
};

static const struct numbered_name *find(const struct names *names, const char *name)
{
	struct numbered_name *known;
	HASH_FIND(hh, names->numbers, name, strlen(name), known);
	return known;
}

bool names_contain(const struct names *names, const char *name)
{
	return find(names, name) != NULL;
}

size_t names_number(struct names *names, const char *name)
{
	const struct numbered_name *known = find(names, name);
	if (known)
		return known->number;
	struct numbered_name *added = xcalloc(1, sizeof *added);
	added->number = names->list.count;
	strlist_add(&names->list, name);
	HASH_ADD_KEYPTR(hh, names->numbers, names->list.items[added->number], strlen(name), added);
	return added->number;
}

void names_free(struct names *names)
{
	struct numbered_name *next = names->numbers;
	HASH_CLEAR(hh, names->numbers);
	for (struct numbered_name *name; (name = next); free(name))
		next = name->hh.next;
	strlist_free(&names->list);
}

struct function_table function_table_of(const struct profile *profile)
{
	size_t frame_count = stacks_frame_count(profile);
	struct function_table functions = { .of_frame = xcalloc(frame_count, sizeof(size_t)),
					    .frames = xcalloc(frame_count,
							      sizeof *functions.frames) };
	AUTO_NAMES struct names keys = { 0 };
	for (size_t i = 0; i < frame_count; i++) {
		const struct profile_frame *frame = stacks_frame(profile, i);
		/* UTF-8 has no byte 0xff. */
		AUTO_FREE char *key =
			xasprintf("%s\xff%s\xff%s", frame->function, frame->file ? frame->file : "",
				  frame->module ? frame->module : "");
		functions.of_frame[i] = names_number(&keys, key);
		if (functions.of_frame[i] == functions.count)
			functions.frames[functions.count++] = frame;
	}
	return functions;
}

void function_table_free(struct function_table *functions)
{
	free(functions->of_frame);
	free(functions->frames);
}
