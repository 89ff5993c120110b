#include "core/view/screen.h"

#include <locale.h>
#include <string.h>
#include <sys/ioctl.h>
#include <wchar.h>

enum { USUAL_WIDTH = 80, NARROWEST_WIDTH = 40, WIDEST_PARAGRAPH = 100 };

struct screen screen_of(FILE *out, bool color)
{
	struct screen screen = { .out = out, .color = color };
	struct winsize size;
	if (out && ioctl(fileno(out), TIOCGWINSZ, &size) == 0) {
		screen.width = size.ws_col ? size.ws_col : USUAL_WIDTH;
		if (screen.width < NARROWEST_WIDTH)
			screen.width = NARROWEST_WIDTH;
	}
	return screen;
}

void screen_print(const struct screen *screen, enum style style, const char *format, ...)
{
	static const char *const codes[] = {
		[STYLE_BOLD] = "1",   [STYLE_DIM] = "2",   [STYLE_GOOD] = "32",
		[STYLE_BAD] = "1;31", [STYLE_WARN] = "33", [STYLE_ACCENT] = "36",
	};
	va_list args;
	va_start(args, format);
	AUTO_FREE char *text = xvasprintf(format, args);
	va_end(args);
	AUTO_FREE char *printable = str_printable(text);
	if (screen->color && style != STYLE_PLAIN && *printable)
		fprintf(screen->out, "\033[%sm%s\033[0m", codes[style], printable);
	else
		fputs(printable, screen->out);
}

void screen_end_line(const struct screen *screen)
{
	fputc('\n', screen->out);
}

void screen_line(const struct screen *screen, enum style style, size_t indent, const char *format,
		 ...)
{
	va_list args;
	va_start(args, format);
	AUTO_FREE char *text = xvasprintf(format, args);
	va_end(args);
	fprintf(screen->out, "%*s", (int)indent, "");
	screen_print(screen, style, "%s", text);
	screen_end_line(screen);
}

/* Passes over one character and gives its width. Text is UTF-8 whatever the user's locale. */
static size_t step_over(const char **text)
{
	static locale_t utf8;
	size_t length = utf8_sequence_length(*text, strnlen(*text, 4));
	int width = 1;
	if (length > 1 && (utf8 || (utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL)))) {
		locale_t before = uselocale(utf8);
		wchar_t character = 0;
		mbrtowc(&character, *text, length, &(mbstate_t){ 0 });
		width = wcwidth(character);
		uselocale(before);
	}
	*text += length ? length : 1;
	return width < 0 ? 1 : (size_t)width;
}

size_t display_width(const char *text)
{
	size_t width = 0;
	while (*text)
		width += step_over(&text);
	return width;
}

/* How many bytes fit in `width` columns. */
static size_t fitting_length(const char *text, size_t width)
{
	const char *end = text;
	size_t used = 0;
	for (const char *next = text; *next && (used += step_over(&next)) <= width;)
		end = next;
	return (size_t)(end - text);
}

char *display_cut(const char *text, size_t width)
{
	if (!text[fitting_length(text, width)])
		return xasprintf("%s", text);
	return xasprintf("%.*s…", (int)fitting_length(text, width ? width - 1 : 0), text);
}

/* The bracket that closes the one at `at`, or NULL. */
static const char *closing_bracket(const char *at)
{
	char opening = *at, closing = opening == '<' ? '>' : ')';
	for (size_t depth = 0; *at; at++) {
		if (*at == opening)
			depth++;
		else if (*at == closing && at[-1] != '-' && --depth == 0)
			return at;
	}
	return NULL;
}

/* Arguments follow a name directly, which leaves "(anonymous namespace)", Rust's "<T as U>::f" and
 * Go's "main.(*T).f" as they are. */
char *display_abbreviate(const char *name, bool with_ellipses)
{
	struct text brief = { 0 };
	bool balanced = true;
	for (const char *at = name; *at; at++) {
		bool follows_name = at > name && !strchr(" .:<(", at[-1]) &&
				    !str_ends(text_string(&brief), "operator");
		const char *end =
			balanced && follows_name && strchr("<(", *at) ? closing_bracket(at) : at;
		balanced &= end != NULL;
		if (!end || end == at)
			text_add_bytes(&brief, at, 1);
		else if (with_ellipses)
			text_addf(&brief, "%c%s%c", *at, end > at + 1 ? "…" : "", *end);
		at = end ? end : at;
	}
	return text_take(&brief);
}

char *display_cut_name(const char *name, size_t width)
{
	if (!name[fitting_length(name, width)])
		return xasprintf("%s", name);
	AUTO_FREE char *brief = display_abbreviate(name, true);
	size_t left = display_width(brief);
	if (left <= width)
		return xasprintf("%s", brief);
	size_t start_width = width / 3;
	const char *end = brief;
	while (*end && start_width + 1 + left > width)
		left -= step_over(&end);
	return xasprintf("%.*s…%s", (int)fitting_length(brief, start_width), brief, end);
}

/* A word longer than the line stays whole, so that a path or a command can be copied. */
static size_t first_line_length(const char *text, size_t width)
{
	size_t length = fitting_length(text, width);
	if (!text[length])
		return length;
	const char *space = memrchr(text, ' ', length + 1);
	return space && space > text ? (size_t)(space - text)
				     : length + strcspn(text + length, " ");
}

void screen_paragraph(const struct screen *screen, enum style style, size_t indent,
		      const char *text)
{
	size_t width = screen->width < WIDEST_PARAGRAPH ? screen->width : WIDEST_PARAGRAPH;
	AUTO_FREE char *copy = xstrdup(text);
	for (char *rest = copy, *line; (line = strsep(&rest, "\n")) && (*line || rest);) {
		AUTO_FREE char *printable = str_printable(line);
		const char *at = printable;
		do {
			size_t length =
				width > indent ? first_line_length(at, width - indent) : strlen(at);
			fprintf(screen->out, "%*s", length ? (int)indent : 0, "");
			screen_print(screen, style, "%.*s", (int)length, at);
			screen_end_line(screen);
			at += length + strspn(at + length, " ");
		} while (*at);
	}
}
