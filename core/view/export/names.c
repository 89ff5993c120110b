#include "core/view/export/names.h"

#include "core/view/rooted_stacks.h"

size_t names_number(struct names *names, const char *name)
{
	if (!names->numbers)
		names->numbers = json_object_new_object();
	int64_t known = json_get_int(names->numbers, name, -1);
	if (known >= 0)
		return (size_t)known;
	json_object_object_add(names->numbers, name,
			       json_object_new_int64((int64_t)names->list.count));
	strlist_add(&names->list, name);
	return names->list.count - 1;
}

void names_free(struct names *names)
{
	strlist_free(&names->list);
	json_object_put(names->numbers);
	names->numbers = NULL;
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
