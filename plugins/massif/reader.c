#include "plugins/massif/reader.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <string.h>

#include "lib/base/lines.h"

struct reader {
	struct lines lines;
	struct error error;
	struct massif_file *file;
};

/* Keeps the first error. */
static bool fail(struct reader *reader, const char *cause)
{
	if (!reader->error.message)
		error_format(&reader->error, "%s:%zu: %s", reader->lines.path,
			     reader->lines.number ? reader->lines.number : 1, cause);
	return false;
}

/* Skips comments and blank lines. NULL at the end. */
static const char *next_line(struct reader *reader)
{
	while (lines_next(&reader->lines, &reader->error)) {
		char *line = reader->lines.line;
		for (size_t end = reader->lines.length;
		     end && isspace((unsigned char)line[end - 1]);)
			line[--end] = '\0';
		line += strspn(line, " \t");
		if (*line && *line != '#')
			return line;
	}
	return NULL;
}

static const char *field(struct reader *reader, const char *line, const char *label)
{
	if (line && str_starts(line, label))
		return line + strlen(label) + strspn(line + strlen(label), " ");
	AUTO_FREE char *cause = xasprintf("\"%s\" is missing, so this is %s", label,
					  line ? "not massif's output" : "an empty or cut file");
	fail(reader, cause);
	return NULL;
}

static bool take_count(const char **text, int64_t *count)
{
	char *end;
	errno = 0;
	*count = strtoll(*text, &end, 10);
	bool ok = isdigit((unsigned char)**text) && errno == 0;
	*text = end;
	return ok;
}

static bool read_count(struct reader *reader, const char *label, int64_t *count)
{
	const char *text = field(reader, next_line(reader), label);
	return text && ((take_count(&text, count) && !*text) || fail(reader, "not a count"));
}

static void tree_free(struct massif_tree *tree)
{
	for (size_t i = 0; i < tree->count; i++)
		valgrind_frame_free(&tree->frames[i]);
	free(tree->frames);
	free(tree->nodes);
	*tree = (struct massif_tree){ 0 };
}

static void add_node(struct massif_tree *tree, const char *text, int64_t bytes, size_t depth)
{
	if (str_starts(text, "in ") && strstr(text, "threshold"))
		text = "[below massif's threshold]";
	else if (str_equal(text, "0x0: ???"))
		text = "[no stack]"; /* the pages that the program starts with */
	tree->frames = array_grow(tree->frames, tree->count, sizeof *tree->frames);
	tree->frames[tree->count] = valgrind_frame_parse(text);
	*ARRAY_ADD(tree->nodes, tree->count) = (struct massif_node){ bytes, bytes, depth };
}

/* Reads "n2: 4000 FRAME" and the two subtrees after it. With no `tree`, only checks them. */
static bool read_node(struct reader *reader, struct massif_tree *tree, size_t depth, int64_t *bytes)
{
	int64_t children;
	const char *text = field(reader, next_line(reader), "n");
	if (!text || !take_count(&text, &children) || !str_starts(text, ": "))
		return fail(reader, "not a node of a heap tree");
	text += strlen(": ");
	if (!take_count(&text, bytes))
		return fail(reader, "a node's size is not a count");
	if (depth >= MASSIF_DEPTH_LIMIT)
		return fail(reader, "the tree is deeper than the limit of 4096");
	size_t index = tree ? tree->count : 0;
	if (tree)
		add_node(tree, text + strspn(text, " "), *bytes, depth);
	int64_t own = *bytes;
	for (int64_t child = 0; children > 0; children--) {
		if (!read_node(reader, tree, depth + 1, &child))
			return false;
		if (child > own)
			return fail(reader, "the callers of a node hold more than it does");
		own -= child;
	}
	if (tree)
		tree->nodes[index].own_bytes = own;
	return true;
}

static bool read_snapshot(struct reader *reader)
{
	struct massif_file *file = reader->file;
	if (file->count == MASSIF_SNAPSHOT_LIMIT)
		return fail(reader, "more snapshots than the limit of 100000");
	struct massif_snapshot *snapshot = ARRAY_ADD(file->snapshots, file->count);
	if (!read_count(reader, "time=", &snapshot->time) ||
	    !read_count(reader, "mem_heap_B=", &snapshot->heap_bytes) ||
	    !read_count(reader, "mem_heap_extra_B=", &snapshot->extra_bytes) ||
	    !read_count(reader, "mem_stacks_B=", &snapshot->stack_bytes))
		return false;
	int64_t bytes = snapshot->heap_bytes;
	if (bytes > file->largest_bytes)
		file->largest_bytes = bytes;
	double total =
		(double)bytes + (double)snapshot->extra_bytes + (double)snapshot->stack_bytes;
	file->largest_total = fmax(file->largest_total, total);
	const char *kind = field(reader, next_line(reader), "heap_tree=");
	if (!kind || str_equal(kind, "empty"))
		return kind != NULL;
	bool keep = !file->tree.count || bytes > file->tree.nodes[0].bytes;
	if (keep)
		tree_free(&file->tree);
	return read_node(reader, keep ? &file->tree : NULL, 0, &bytes);
}

static bool is_time_unit(const char *line)
{
	return str_equal(line, "time_unit: i") || str_equal(line, "time_unit: ms") ||
	       str_equal(line, "time_unit: B");
}

static bool read_file(struct reader *reader, size_t wanted)
{
	struct massif_file *file = reader->file;
	const char *line = next_line(reader);
	file->options = xstrdup(field(reader, line, "desc:"));
	if (!file->options)
		return false;
	/* The command may hold newlines. */
	while ((line = next_line(reader)) && !is_time_unit(line))
		if (!file->command && str_starts(line, "cmd:"))
			file->command = xstrdup(field(reader, line, "cmd:"));
	file->time_unit = xstrdup(field(reader, line, "time_unit:"));
	while (file->time_unit && file->count < wanted && (line = next_line(reader)))
		if (!field(reader, line, "snapshot=") || !read_snapshot(reader))
			return false;
	return !reader->error.message &&
	       (file->count || fail(reader, "the file holds no snapshot"));
}

bool massif_file_read(struct massif_file *file, const char *path, size_t wanted,
		      struct error *error)
{
	struct reader reader = { .file = file };
	bool ok = lines_open(&reader.lines, path, MASSIF_LINE_LIMIT, &reader.error) &&
		  lines_limit_size(&reader.lines, MASSIF_SIZE_LIMIT, &reader.error) &&
		  read_file(&reader, wanted);
	if (!ok)
		error_format(error, "%s", reader.error.message);
	error_clear(&reader.error);
	lines_close(&reader.lines);
	return ok;
}

void massif_file_free(struct massif_file *file)
{
	tree_free(&file->tree);
	free(file->snapshots);
	free(file->options);
	free(file->command);
	free(file->time_unit);
}
