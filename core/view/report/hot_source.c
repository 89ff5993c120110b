#include "core/view/report/hot_source.h"

#include "core/view/profile/names.h"
#include "core/view/profile/ranking.h"
#include "core/view/source/source_lines.h"
#include "lib/base/text.h"

/* Of each column, by own cost and again with callees. */
enum { HOT_FUNCTION_COUNT = 40 };

static void add_file(json_object *list, struct source_texts *texts, const struct line_cost *file)
{
	const struct source_text *text = source_texts_get(texts, file->frame->file);
	json_object *entry = json_object_new_object(), *lines = json_ensure_array(entry, "lines");
	json_push(list, entry);
	json_set_string(entry, "function", file->frame->function);
	json_set_string(entry, "file", file->frame->file);
	if (text->caveat)
		json_set_string(entry, "caveat", text->caveat);
	AUTO_FREE bool *shown = source_lines_of_function(text, file);
	for (size_t number = 1; number <= text->lines.count; number++) {
		if (!shown[number])
			continue;
		json_object *line = json_object_new_array();
		json_push(line, json_object_new_int64((int64_t)number));
		json_push(line, json_string(source_line(text, number)));
		json_push(lines, line);
	}
}

/* The page knows a function by its name alone. */
static void add_function(json_object *list, struct source_texts *texts, size_t column,
			 const char *name)
{
	const struct profile *profile = texts->profile;
	AUTO_FREE bool *is_match = xcalloc(profile->frame_count + 1, sizeof *is_match);
	for (size_t i = 0; i < profile->frame_count; i++)
		is_match[i] = str_equal(profile->frames[i].function, name);
	CLEANUP(line_cost_free) struct line_cost files = line_costs_of(profile, column, is_match);
	EACH(file, files)
		add_file(list, texts, file);
}

json_object *hot_source_json(struct source_texts *texts)
{
	json_object *list = json_object_new_array();
	AUTO_NAMES struct names added = { 0 };
	for (size_t turn = 0; turn < 2 * texts->profile->column_count; turn++) {
		size_t column = turn / 2;
		AUTO_RANKING struct ranking ranking =
			ranking_make(texts->profile, column, turn % 2);
		for (size_t i = 0; i < ranking.count && i < HOT_FUNCTION_COUNT; i++) {
			const char *name = ranking.items[i].frame->function;
			if (names_contain(&added, name))
				continue;
			names_number(&added, name);
			add_function(list, texts, column, name);
		}
	}
	return list;
}
