/* GitHub Flavored Markdown in which users' text stays text, in sections of bounded size. */
#ifndef CORE_VIEW_EXPORT_MARKDOWN_TEXT_H
#define CORE_VIEW_EXPORT_MARKDOWN_TEXT_H

#include "lib/base/text.h"

/* Appends any bytes as literal text on one line, in a table or outside. */
void markdown_text(struct text *page, const char *text);
/* Appends lines as a fenced block that nothing in them can close. */
void markdown_block(struct text *page, const char *lines);
/* Appends "| text ". */
void markdown_cell(struct text *row, const char *text);

struct markdown_section {
	const char *title;
	const char *head; /* of its table, or "" */
	size_t byte_limit;
	struct text body;
	size_t left_out;
};

/* Takes the entry, leaving it empty. Once one does not fit, the rest are only counted. */
void markdown_add(struct markdown_section *section, struct text *entry);
void markdown_add_row(struct markdown_section *section, struct text *cells);
/* Writes the section unless it is empty. */
void markdown_write(FILE *out, const struct markdown_section *section);

#endif
