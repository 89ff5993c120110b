#include "lib/base/shell.h"

#include <string.h>

static void add_quoted(struct text *text, const char *word)
{
	text_add(text, "'");
	for (; *word; word++) {
		if (*word == '\'')
			text_add(text, "'\\''");
		else
			text_add_bytes(text, word, 1);
	}
	text_add(text, "'");
}

void shell_quote(struct text *text, const char *word)
{
	static const char plain[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
				    "0123456789_-+=%@:,./";
	if (*word && !word[strspn(word, plain)])
		text_add(text, word);
	else
		add_quoted(text, word);
}

char *shell_join(const char *const *words)
{
	struct text line = { 0 };
	for (size_t i = 0; words[i]; i++) {
		if (i)
			text_add(&line, " ");
		/* As the first word, NAME=VALUE would be an assignment. */
		if (i == 0 && strchr(words[i], '='))
			add_quoted(&line, words[i]);
		else
			shell_quote(&line, words[i]);
	}
	return text_take(&line);
}
