/* Puts values into shell text. How to quote one depends on where its {name} stands, so this follows
 * the shell's quotes as it copies.
 *
 * Words and quotes are easy to follow, and there a value is quoted in place, which reads best. Past
 * a $(...), `...`, ${...} or here-document only a whole shell parser could be sure. From there on a
 * value that needs quotes is assigned to a variable at the start of the script, and the shell never
 * reads a variable's content as code. */
#include <ctype.h>
#include <string.h>

#include "core/catalog/template.h"
#include "lib/base/shell.h"

enum { NESTING_LIMIT = 64 };

/* The first three hold words, and the last two are here-documents. */
enum context {
	IN_WORDS,
	IN_PARENS,
	IN_BACKTICKS,
	IN_SINGLE_QUOTES,
	IN_DOUBLE_QUOTES,
	IN_ARITHMETIC,
	IN_COMMENT,
	IN_DOCUMENT,
	IN_LITERAL_DOCUMENT,
};

struct here_document {
	char *delimiter, *replacement;
	bool literal, strips_tabs;
};

struct script {
	const char *start, *at;
	const struct pairs *values;
	struct text assignments, body;
	size_t variable_count;
	bool uncertain;
	enum context stack[NESTING_LIMIT];
	size_t depth;
	struct here_document *documents;
	size_t document_count, documents_ended;
};

static void copy(struct script *script, size_t length)
{
	length = strnlen(script->at, length);
	text_add_bytes(&script->body, script->at, length);
	script->at += length;
}

static void enter(struct script *script, enum context context, size_t length)
{
	if (script->depth + 1 < NESTING_LIMIT)
		script->stack[++script->depth] = context;
	else
		script->uncertain = true;
	copy(script, length);
}

static void leave(struct script *script, size_t length)
{
	script->depth -= script->depth > 0;
	copy(script, length);
}

/* Whether the value means itself in any context, also beside what stands around it. */
static bool can_stand_bare(const struct script *script, const char *value, const char *after)
{
	static const char plain[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
				    "0123456789_-+%@:,./";
	const char *before = script->at;
	while (before > script->start && (isalnum((unsigned char)before[-1]) || before[-1] == '_'))
		before--;
	bool extends_a_name = before > script->start && strchr("$~", before[-1]);
	bool starts_an_operator =
		*after && strchr("<>=", *after) && script->stack[script->depth] <= IN_BACKTICKS;
	return *value && !value[strspn(value, plain)] && !extends_a_name && !starts_an_operator;
}

static void add_in_single_quotes(struct text *text, const char *value)
{
	for (; *value; value++) {
		if (*value == '\'')
			text_add(text, "'\\''");
		else
			text_add_bytes(text, value, 1);
	}
}

static void add_value(struct script *script, const char *value, const char *after)
{
	enum context context = script->stack[script->depth];
	struct text *body = &script->body;
	if (context == IN_LITERAL_DOCUMENT || can_stand_bare(script, value, after)) {
		text_add(body, value);
	} else if (script->uncertain) {
		size_t number = ++script->variable_count;
		text_addf(&script->assignments, "profrun_value_%zu=", number);
		shell_quote(&script->assignments, value);
		text_add(&script->assignments, "; ");
		const char *single = context == IN_SINGLE_QUOTES ? "'" : "";
		const char *quote = *single || context <= IN_BACKTICKS ? "\"" : "";
		text_addf(body, "%s%s${profrun_value_%zu}%s%s", single, quote, number, quote,
			  single);
	} else if (context == IN_SINGLE_QUOTES) {
		add_in_single_quotes(body, value);
	} else {
		text_add(body, context == IN_DOUBLE_QUOTES ? "\"'" : "'");
		add_in_single_quotes(body, value);
		text_add(body, context == IN_DOUBLE_QUOTES ? "'\"" : "'");
	}
}

static bool any_value_holds(const struct pairs *values, const char *text)
{
	for (size_t i = 0; i < values->count; i++)
		if (strstr(values->items[i].value, text))
			return true;
	return false;
}

/* Reads `<<WORD`. The word is lengthened if a value could otherwise end the document early. */
static void announce_document(struct script *script)
{
	struct here_document *document = ARRAY_ADD(script->documents, script->document_count);
	document->strips_tabs = script->at[2] == '-';
	script->uncertain = true;
	copy(script, 2 + document->strips_tabs);
	copy(script, strspn(script->at, " \t"));
	struct text word = { 0 };
	for (char quote = 0; *script->at && (quote || !strchr(" \t\n;|&<>()", *script->at));) {
		char c = *script->at;
		if (quote ? c == quote : strchr("'\"\\", c) != NULL) {
			document->literal = true;
			quote = quote || c == '\\' ? '\0' : c;
		} else {
			text_add_bytes(&word, &c, 1);
		}
		copy(script, 1);
	}
	document->delimiter = xstrdup(text_string(&word));
	while (word.length && any_value_holds(script->values, word.data)) {
		text_add(&word, "_");
		text_add(&script->body, "_");
	}
	document->replacement = text_take(&word);
}

static void start_pending_document(struct script *script)
{
	if (script->documents_ended < script->document_count)
		enter(script,
		      script->documents[script->documents_ended].literal ? IN_LITERAL_DOCUMENT
									 : IN_DOCUMENT,
		      0);
}

static bool end_document(struct script *script)
{
	if (script->at[-1] != '\n' || script->documents_ended == script->document_count)
		return false;
	const struct here_document *document = &script->documents[script->documents_ended];
	const char *line = script->at + (document->strips_tabs ? strspn(script->at, "\t") : 0);
	size_t length = strcspn(line, "\n");
	if (length != strlen(document->delimiter) || !str_starts(line, document->delimiter))
		return false;
	text_add(&script->body, document->replacement);
	script->at = line + length;
	script->documents_ended++;
	leave(script, 1);
	start_pending_document(script);
	return true;
}

/* What is special wherever the shell expands: in words, double quotes and here-documents. */
static void step_expanding(struct script *script)
{
	const char *at = script->at;
	if (*at == '\\' && script->stack[script->depth] > IN_BACKTICKS &&
	    template_match(script->start, at + 1, script->values)) {
		text_add(&script->body, "\\"); /* it was text, and must not escape the value */
		copy(script, 1);
		return;
	}
	if (*at == '`' || (*at == '$' && at[1] && strchr("({'", at[1])))
		script->uncertain = true;
	if (str_starts(at, "$(("))
		enter(script, IN_ARITHMETIC, 2), enter(script, IN_ARITHMETIC, 1);
	else if (str_starts(at, "$("))
		enter(script, IN_PARENS, 2);
	else if (*at == '`')
		enter(script, IN_BACKTICKS, 1);
	else
		copy(script, *at == '\\' ? 2 : 1);
}

static void step_words(struct script *script, enum context context)
{
	const char *at = script->at;
	if ((*at == ')' && context == IN_PARENS) || (*at == '`' && context == IN_BACKTICKS)) {
		leave(script, 1);
	} else if (*at == '(') {
		enter(script, IN_PARENS, 1);
	} else if (*at == '\'' || *at == '"') {
		enter(script, *at == '"' ? IN_DOUBLE_QUOTES : IN_SINGLE_QUOTES, 1);
	} else if (*at == '#' && (at == script->start || strchr(" \t\n;&|(", at[-1]))) {
		/* After an escaped blank it is no comment, but part of the word. */
		bool escaped = at - script->start >= 2 && at[-2] == '\\';
		script->uncertain |= escaped;
		if (escaped)
			copy(script, 1);
		else
			enter(script, IN_COMMENT, 1);
	} else if (str_starts(at, "<<<")) {
		copy(script, 3);
	} else if (str_starts(at, "<<")) {
		announce_document(script);
	} else if (*at == '\n') {
		copy(script, 1);
		start_pending_document(script);
	} else {
		script->uncertain |= *at == ')';
		step_expanding(script);
	}
}

static void step(struct script *script)
{
	enum context context = script->stack[script->depth];
	if (context >= IN_DOCUMENT && end_document(script))
		return;
	const struct pair *match = template_match(script->start, script->at, script->values);
	char c = *script->at;
	if (match && context != IN_COMMENT) {
		const char *after = script->at + strlen(match->name) + 2;
		add_value(script, match->value, after);
		script->at = after;
	} else if (context <= IN_BACKTICKS) {
		step_words(script, context);
	} else if (context == IN_COMMENT && c == '\n') {
		leave(script, 0);
	} else if ((context == IN_SINGLE_QUOTES && c == '\'') ||
		   (context == IN_DOUBLE_QUOTES && c == '"') ||
		   (context == IN_ARITHMETIC && c == ')')) {
		leave(script, 1);
	} else if (context == IN_ARITHMETIC && c == '(') {
		enter(script, IN_ARITHMETIC, 1);
	} else if (context == IN_SINGLE_QUOTES || context == IN_COMMENT ||
		   context == IN_LITERAL_DOCUMENT) {
		copy(script, 1);
	} else {
		step_expanding(script);
	}
}

char *template_expand_script(const char *text, const struct pairs *values)
{
	if (!text)
		return NULL;
	struct script script = { .start = text, .at = text, .values = values };
	while (*script.at)
		step(&script);
	for (size_t i = 0; i < script.document_count; i++) {
		free(script.documents[i].delimiter);
		free(script.documents[i].replacement);
	}
	free(script.documents);
	text_add(&script.assignments, text_string(&script.body));
	text_free(&script.body);
	return text_take(&script.assignments);
}
