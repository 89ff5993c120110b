#include "plugins/wss/source.h"

#include <ctype.h>
#include <regex.h>
#include <string.h>

#include "lib/base/encoding.h"
#include "lib/base/file.h"

/* One term of a conjunction, without blanks and brackets, holds when NOP_SYNC is 1. */
#define MARKER_CONDITION "(^|&&)(defined)?NOP_SYNC(==1|!=0|>0|>=1)?($|&&)"

struct scanner {
	const char *at, *end;
	size_t line;
};

/* Each depth is 0 while no such conditional is open. */
struct nesting {
	size_t depth, marker_depth, dead_depth;
	regex_t marker;
};

/* Directives are ASCII, so any encoding that extends it can be read as bytes. UTF-16 does not. */
static bool read_text(const char *path, struct text *text, struct error *error)
{
	return file_read(path, SOURCE_SIZE_LIMIT, text, error) &&
	       text_decode_utf16(text, path, error);
}

static size_t line_break_length(const char *at)
{
	return at[0] == '\r' ? 1 + (at[1] == '\n') : at[0] == '\n';
}

/* The next character, with every kind of line break as '\n' and continued lines joined; or EOF. */
static int take(struct scanner *scanner)
{
	for (; scanner->at[0] == '\\' && line_break_length(scanner->at + 1); scanner->line++)
		scanner->at += 1 + line_break_length(scanner->at + 1);
	if (scanner->at == scanner->end)
		return EOF;
	size_t length = line_break_length(scanner->at);
	scanner->at += length;
	scanner->line += length > 0;
	return length ? '\n' : (unsigned char)*scanner->at++;
}

static int peek(struct scanner scanner)
{
	return take(&scanner);
}

static bool is_line_end(int c)
{
	return c == '\n' || c == EOF;
}

static void skip_comment(struct scanner *scanner)
{
	if (take(scanner) == '/') {
		while (!is_line_end(peek(*scanner)))
			take(scanner);
		return;
	}
	for (int before = 0, c; (c = take(scanner)) != EOF && (before != '*' || c != '/');)
		before = c;
}

static void skip_literal(struct scanner *scanner, int quote)
{
	for (int c; !is_line_end(peek(*scanner)) && (c = take(scanner)) != quote;)
		if (c == '\\' && !is_line_end(peek(*scanner)))
			take(scanner);
}

/* Reads a line as the preprocessor sees it, less comments, literals, blanks and brackets. */
static void read_line(struct scanner *scanner, struct text *line, size_t *number)
{
	text_truncate(line, 0);
	for (int c; !is_line_end(c = take(scanner));) {
		if (c == '/' && (peek(*scanner) == '/' || peek(*scanner) == '*')) {
			skip_comment(scanner);
		} else if (c > ' ' && c < 0x7f && c != '(' && c != ')') {
			if (!line->length)
				*number = scanner->line;
			text_add_bytes(line, &(char){ (char)c }, 1);
			if (c == '"' || c == '\'')
				skip_literal(scanner, c);
		}
	}
}

static bool open_conditional(struct source *source, struct nesting *nesting, const char *condition,
			     size_t line, struct error *error)
{
	nesting->depth++;
	if (nesting->marker_depth || nesting->dead_depth)
		return true;
	if (str_equal(condition, "0"))
		nesting->dead_depth = nesting->depth;
	if (str_starts(condition, "def") && !str_starts(condition, "defined"))
		condition += strlen("def");
	if (regexec(&nesting->marker, condition, 0, NULL, 0) != 0)
		return true;
	if (source->count == SOURCE_BLOCK_LIMIT)
		return error_set(error, "%s:%zu: more NOP_SYNC blocks than the limit of %d",
				 source->path, line, SOURCE_BLOCK_LIMIT);
	nesting->marker_depth = nesting->depth;
	ARRAY_ADD(source->blocks, source->count)->first = line;
	return true;
}

static bool follow_directive(struct source *source, struct nesting *nesting, const char *text,
			     size_t line, struct error *error)
{
	if (str_starts(text, "#if"))
		return open_conditional(source, nesting, text + strlen("#if"), line, error);
	bool is_end = str_starts(text, "#endif");
	if ((is_end || str_starts(text, "#el")) && nesting->dead_depth == nesting->depth)
		nesting->dead_depth = 0;
	if (!is_end)
		return true;
	if (!nesting->depth)
		return error_set(error, "%s:%zu: #endif without #if", source->path, line);
	if (nesting->marker_depth == nesting->depth--) {
		source->blocks[source->count - 1].last = line;
		nesting->marker_depth = 0;
	}
	return true;
}

static bool find_blocks(struct source *source, const struct text *text, struct error *error)
{
	struct scanner scanner = { text_string(text), text_string(text) + text->length, 1 };
	struct nesting nesting = { 0 };
	if (regcomp(&nesting.marker, MARKER_CONDITION, REG_EXTENDED | REG_NOSUB) != 0)
		return error_set(error, "out of memory");
	AUTO_TEXT struct text line = { 0 };
	text_add(&line, "");
	bool ok = true;
	for (size_t number = 0; ok && scanner.at < scanner.end;) {
		read_line(&scanner, &line, &number);
		ok = follow_directive(source, &nesting, line.data, number, error);
	}
	regfree(&nesting.marker);
	return ok;
}

bool source_read(struct source *source, const char *path, struct error *error)
{
	*source = (struct source){ path };
	AUTO_TEXT struct text text = { 0 };
	if (!read_text(path, &text, error) || !find_blocks(source, &text, error))
		return false;
	if (!source->count)
		return error_set(
			error,
			"%s: it has no `#if NOP_SYNC` block; give the file that has a spin "
			"loop in one such block before the region, and in another after it",
			path);
	const struct source_block *last = &source->blocks[source->count - 1];
	if (!last->last)
		return error_set(error, "%s:%zu: this NOP_SYNC block has no #endif", path,
				 last->first);
	if (source->count % 2)
		return error_set(error,
				 "%s:%zu: this NOP_SYNC block has no partner: blocks pair up in "
				 "order, and the file has %zu",
				 path, last->first, source->count);
	return true;
}

void source_free(struct source *source)
{
	free(source->blocks);
}
