#include "core/view/export/markdown_text.h"

#include <ctype.h>
#include <string.h>

static bool is_inside_word(const char *start, const char *at)
{
	return at > start && isalnum((unsigned char)at[-1]) && isalnum((unsigned char)at[1]);
}

/* A backslash would not stop @name from notifying someone, #1 from linking, or :x: from becoming a
 * picture. */
static bool starts_shortcut(const char *at)
{
	if (*at == '@' || *at == '#')
		return isalnum((unsigned char)at[1]);
	size_t name = *at == ':' ? strspn(at + 1, "abcdefghijklmnopqrstuvwxyz0123456789_+-") : 0;
	return name && at[1 + name] == ':';
}

static bool would_link(const char *start, const char *at)
{
	return str_starts(at, "://") || (at - start >= 3 && str_starts(at - 3, "www."));
}

void markdown_text(struct text *page, const char *text)
{
	AUTO_FREE char *printable = str_printable(text);
	for (const char *at = printable; *at; at++) {
		if (strchr("\\`*[]<>|~&$", *at) || (*at == '_' && !is_inside_word(printable, at)) ||
		    would_link(printable, at))
			text_add(page, "\\");
		text_add_bytes(page, at, 1);
		if (starts_shortcut(at))
			text_add(page, "<!-- -->");
	}
}

void markdown_block(struct text *page, const char *lines)
{
	AUTO_TEXT struct text fence = { 0 };
	text_add(&fence, "```");
	while (strstr(lines, fence.data))
		text_add(&fence, "`");
	text_addf(page, "%stext\n", fence.data);
	AUTO_FREE char *copy = xstrdup(lines);
	for (char *rest = copy, *line; (line = strsep(&rest, "\n")) && (*line || rest);) {
		AUTO_FREE char *printable = str_printable(line);
		text_addf(page, "%s\n", printable);
	}
	text_addf(page, "%s\n", fence.data);
}

void markdown_cell(struct text *row, const char *text)
{
	text_add(row, "| ");
	markdown_text(row, text);
	text_add(row, " ");
}

void markdown_add(struct markdown_section *section, struct text *entry)
{
	if (section->left_out || section->body.length + entry->length > section->byte_limit)
		section->left_out++;
	else
		text_add(&section->body, text_string(entry));
	text_free(entry);
}

void markdown_add_row(struct markdown_section *section, struct text *cells)
{
	text_add(cells, "|\n");
	markdown_add(section, cells);
}

void markdown_write(FILE *out, const struct markdown_section *section)
{
	if (section->body.length || section->left_out)
		fprintf(out, "\n### %s\n\n%s%s", section->title, section->head,
			text_string(&section->body));
	if (section->left_out)
		fprintf(out, "\nAnd %zu more, which `profrun show` prints.\n", section->left_out);
}
