#include "core/catalog/words.h"

#include <ctype.h>
#include <string.h>

#include "lib/base/text.h"

/* `at` is just inside the opening quote. Gives what follows the closing one, or NULL. */
static const char *read_quoted(const char *at, char quote, struct text *word)
{
	for (; *at != quote; at++) {
		if (!*at)
			return NULL;
		bool escape = quote == '"' && at[0] == '\\' && at[1] && strchr("\"\\$`\n", at[1]);
		at += escape;
		if (!escape || *at != '\n')
			text_add_bytes(word, at, 1);
	}
	return at + 1;
}

static size_t operator_length(const char *at)
{
	return str_starts(at, "$(") ? 2 : strspn(at, "|&;<>`");
}

static bool is_assignment(const char *word)
{
	const char *end = word;
	while (isalnum((unsigned char)*end) || *end == '_')
		end++;
	return end > word && *end == '=' && !isdigit((unsigned char)*word);
}

static bool read_word(const char **cursor, const char *remedy, struct text *word, char *unexpanded,
		      struct error *error)
{
	const char *at = *cursor;
	while (*at && !strchr(" \t\r\n", *at)) {
		size_t length = operator_length(at);
		if (length)
			return error_set(error, "'%.*s' needs a shell; %s, or put it in quotes",
					 length > 3 ? 3 : (int)length, at, remedy);
		if (*at == '\'' || *at == '"') {
			char quote = *at;
			at = read_quoted(at + 1, quote, word);
			if (!at)
				return error_set(error, "a %c is never closed", quote);
		} else if (*at == '\\' && at[1]) {
			if (at[1] != '\n')
				text_add_bytes(word, at + 1, 1);
			at += 2;
		} else {
			if (*at == '*' || (*at == '~' && at == *cursor) ||
			    (*at == '$' && (isalpha((unsigned char)at[1]) || at[1] == '{')))
				*unexpanded = *at;
			text_add_bytes(word, at++, 1);
		}
	}
	*cursor = at;
	return true;
}

bool words_split(const char *command, const char *remedy, struct strlist *words, char *unexpanded,
		 struct error *error)
{
	bool line_ended = false;
	for (const char *at = command; *at;) {
		if (strchr(" \t\r\n", *at) || str_starts(at, "\\\n")) {
			line_ended |= *at == '\n' && words->count;
			at += *at == '\\' ? 2 : 1;
			continue;
		}
		if (line_ended)
			return error_set(
				error, "a second line needs a shell; %s, or end the first with \\",
				remedy);
		if (!words->count && is_assignment(at))
			return error_set(error, "setting %.*s needs `env` or a shell; %s",
					 (int)strcspn(at, "="), at, remedy);
		AUTO_TEXT struct text word = { 0 };
		if (!read_word(&at, remedy, &word, unexpanded, error))
			return false;
		strlist_add_owned(words, text_take(&word));
	}
	return true;
}
