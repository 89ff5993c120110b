#include "core/view/export/xml.h"

#include <string.h>

static void write_line(FILE *out, const char *line)
{
	AUTO_FREE char *printable = str_printable(line);
	for (const char *at = printable; *at; at++) {
		if (str_starts(at, "\xef\xbf\xbe") || str_starts(at, "\xef\xbf\xbf")) {
			fputs("\xef\xbf\xbd", out); /* XML bans U+FFFE and U+FFFF */
			at += 2;
		} else if (strchr("&<>\"", *at)) {
			fputs(*at == '&'   ? "&amp;"
			      : *at == '<' ? "&lt;"
			      : *at == '>' ? "&gt;"
					   : "&quot;",
			      out);
		} else {
			fputc(*at, out);
		}
	}
}

void xml_text(FILE *out, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	AUTO_FREE char *text = xvasprintf(format, args);
	va_end(args);
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		write_line(out, line);
		if (rest)
			fputs("&#10;", out); /* an attribute would turn a bare one into a space */
	}
}
