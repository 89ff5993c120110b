#include "core/view/source/source_lines.h"

#include <ctype.h>
#include <string.h>

#include "core/view/profile/function_search.h"
#include "core/view/profile/names.h"
#include "lib/base/text.h"

enum { REACH = 30, CONTEXT = 2, SIDE_LIMIT = 6000 };

static bool is_name_letter(char letter)
{
	return isalnum((unsigned char)letter) || letter == '_';
}

/* The nearest line above that has the function's name before a bracket, and is no statement. */
static size_t find_opening(const struct source_text *text, const struct profile_frame *frame)
{
	AUTO_FREE char *plain = function_plain_name(frame->function);
	const char *name = plain + strlen(plain);
	while (name > plain && is_name_letter(name[-1]))
		name--;
	for (size_t number = frame->line; *name && number && frame->line - number < REACH;
	     number--) {
		const char *line = source_line(text, number), *at = strstr(line, name);
		const char *after = at ? at + strlen(name) + strspn(at + strlen(name), " ") : NULL;
		if (at && (at == line || !is_name_letter(at[-1])) && *after &&
		    strchr("(<", *after) && !str_ends(line, ";"))
			return number;
	}
	return 0;
}

static size_t find_closing(const struct source_text *text, size_t opening, size_t last)
{
	size_t indent = opening ? strspn(source_line(text, opening), " ") : 0;
	if (opening == last && str_ends(source_line(text, last), "}"))
		return last;
	for (size_t number = last; number <= text->lines.count && number - last < REACH; number++) {
		const char *line = source_line(text, number);
		if (strspn(line, " ") <= indent && line[strspn(line, " ")] == '}')
			return number;
	}
	return last + CONTEXT;
}

bool *source_lines_of_function(const struct source_text *text, const struct line_cost *file)
{
	bool *shown = xcalloc(text->lines.count + 1, sizeof *shown);
	for (size_t next = 0; next < file->count;) {
		const struct profile_frame *first = file->items[next++].frame;
		if (!source_line(text, first->line))
			continue;
		size_t last = first->line;
		for (; next < file->count && file->items[next].frame->line - last <= REACH &&
		       source_line(text, file->items[next].frame->line);
		     next++)
			last = file->items[next].frame->line;
		size_t opening = find_opening(text, first), end = find_closing(text, opening, last);
		size_t start = opening		       ? opening
			       : first->line > CONTEXT ? first->line - CONTEXT
						       : 1;
		for (size_t number = start; number <= end && number <= text->lines.count; number++)
			shown[number] = true;
	}
	return shown;
}

static size_t *number_lines(struct names *names, const struct source_text *text)
{
	size_t *numbers = xcalloc(text->lines.count + 1, sizeof *numbers);
	for (size_t i = 0; i < text->lines.count; i++)
		numbers[i] = names_number(names,
					  text->lines.items[i] + strspn(text->lines.items[i], " "));
	return numbers;
}

/* The longest common subsequence of what lies between their common start and end. */
bool source_lines_pair(const struct source_text *first, const struct source_text *second,
		       struct line_pairs *pairs)
{
	AUTO_NAMES struct names names = { 0 };
	AUTO_FREE size_t *a = number_lines(&names, first), *b = number_lines(&names, second);
	size_t start = 0, a_end = first->lines.count, b_end = second->lines.count;
	while (start < a_end && start < b_end && a[start] == b[start])
		start++;
	for (; a_end > start && b_end > start && a[a_end - 1] == b[b_end - 1]; a_end--)
		b_end--;
	if (a_end - start > SIDE_LIMIT || b_end - start > SIDE_LIMIT)
		return false;
	size_t width = b_end - start + 1;
	AUTO_FREE uint16_t *common = xcalloc((a_end - start + 1) * width, sizeof *common);
	for (size_t i = a_end; i-- > start;) {
		for (size_t j = b_end; j-- > start;) {
			uint16_t *cell = &common[(i - start) * width + j - start];
			*cell = a[i] == b[j]		? cell[width + 1] + 1
				: cell[width] > cell[1] ? cell[width]
							: cell[1];
		}
	}
	for (size_t i = 0, j = 0; i < first->lines.count || j < second->lines.count;) {
		bool in_a = i >= start && i < a_end, in_b = j >= start && j < b_end;
		bool both = in_a == in_b && (!in_a || a[i] == b[j]);
		const uint16_t *cell =
			in_a && in_b ? &common[(i - start) * width + j - start] : NULL;
		bool only_a = !both && (cell ? cell[width] >= cell[1] : in_a);
		*ARRAY_ADD(pairs->items, pairs->count) =
			(struct line_pair){ { both || only_a ? ++i : 0, only_a ? 0 : ++j } };
	}
	return true;
}
