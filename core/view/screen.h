/* A stream that people read. Whatever is printed through it is made harmless to a terminal. */
#ifndef CORE_VIEW_SCREEN_H
#define CORE_VIEW_SCREEN_H

#include "lib/base/text.h"

enum style { STYLE_PLAIN, STYLE_BOLD, STYLE_DIM, STYLE_GOOD, STYLE_BAD, STYLE_WARN, STYLE_ACCENT };

struct screen {
	FILE *out;
	bool color;
	size_t width; /* 0 if it is no terminal: then nothing is cut or wrapped */
};

struct screen screen_of(FILE *out, bool color);
/* Part of a line. Control characters, line ends among them, are shown as \xNN. */
void screen_print(const struct screen *screen, enum style style, const char *format, ...)
	PRINTF_LIKE(3);
void screen_end_line(const struct screen *screen);
/* The rest of a line, after `indent` blanks, and its end. */
void screen_line(const struct screen *screen, enum style style, size_t indent, const char *format,
		 ...) PRINTF_LIKE(4);
/* Whole lines: the text is broken at its line ends and, on a terminal, between words. */
void screen_paragraph(const struct screen *screen, enum style style, size_t indent,
		      const char *text);

/* The terminal columns that printable text takes. */
size_t display_width(const char *text);
/* A copy of at most `width` columns, ending in an ellipsis if it was cut. */
char *display_cut(const char *text, size_t width) NEVER_NULL;
/* The same for a function's name or a place in a file, whose end says most: it is abbreviated
 * first, and then cut in the middle. */
char *display_cut_name(const char *name, size_t width) NEVER_NULL;
/* A function's name without its template arguments and parameters, or with "…" in their place. */
char *display_abbreviate(const char *name, bool with_ellipses) NEVER_NULL;

#endif
