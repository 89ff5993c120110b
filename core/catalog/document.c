/* The tree is built from libyaml's events. Its document API would take ten times the memory, and
 * could not stop at a limit until the whole file was read. An alias shares its anchor's children,
 * so the limits are counted as if it had been written out. */
#include "core/catalog/document.h"

#include <search.h>
#include <string.h>
#include <yaml.h>

#include "core/catalog/syntax_error.h"
#include "lib/base/text.h"

enum { BLOCK_SIZE = 64 << 10 };

struct anchor {
	const char *name;
	struct node node;
	size_t node_count, height;
	bool complete, aliased;
};

struct document {
	struct node root;
	struct anchor **anchors;
	size_t anchor_count;
	char **blocks;
	size_t block_count, room;
	char *next;
};

struct builder {
	struct document *document;
	struct problems *problems;
	const char *bytes;
	size_t length, bytes_fed;
	yaml_parser_t parser;
	yaml_event_t event;
	void *anchors_by_name;
	size_t node_count;
	size_t deepest; /* the level reached inside the node being read */
};

static void *keep(struct document *document, const void *bytes, size_t size)
{
	size_t rounded = (size + sizeof(void *)) & ~(sizeof(void *) - 1);
	if (rounded > document->room) {
		document->room = rounded > BLOCK_SIZE ? rounded : BLOCK_SIZE;
		document->next = xcalloc(1, document->room);
		*ARRAY_ADD(document->blocks, document->block_count) = document->next;
	}
	char *copy = document->next;
	document->next += rounded;
	document->room -= rounded;
	return size ? memcpy(copy, bytes, size) : copy;
}

static struct place event_place(const struct builder *builder)
{
	const yaml_mark_t *mark = &builder->event.start_mark;
	return (struct place){ mark->line + 1, mark->column + 1 };
}

/* libyaml checks each %TAG against all before it, and gives no event until it has read the last. */
static bool has_tag_directive(const yaml_parser_t *parser)
{
	enum { BUILT_IN = 2 };
	return parser->tag_directives.top - parser->tag_directives.start > BUILT_IN;
}

static int feed(void *context, unsigned char *buffer, size_t room, size_t *count)
{
	struct builder *builder = context;
	size_t left = builder->length - builder->bytes_fed;
	*count = left < room ? left : room;
	if (*count)
		memcpy(buffer, builder->bytes + builder->bytes_fed, *count);
	builder->bytes_fed += *count;
	return !has_tag_directive(&builder->parser);
}

static bool advance(struct builder *builder)
{
	yaml_event_delete(&builder->event);
	bool parsed = yaml_parser_parse(&builder->parser, &builder->event);
	if (has_tag_directive(&builder->parser))
		problem_error(builder->problems, (struct place){ 1, 1 },
			      "a catalog has no tags, so remove the %%TAG lines");
	else if (parsed)
		return true;
	else
		syntax_error_report(&builder->parser, builder->bytes, builder->length,
				    builder->problems);
	return false;
}

static bool within_limits(struct builder *builder, size_t more_nodes, size_t level)
{
	builder->node_count += more_nodes;
	if (level > builder->deepest)
		builder->deepest = level;
	if (level > DOCUMENT_DEPTH_LIMIT)
		problem_error(builder->problems, event_place(builder),
			      "nested deeper than the limit of %d levels", DOCUMENT_DEPTH_LIMIT);
	else if (builder->node_count > DOCUMENT_NODE_LIMIT)
		problem_error(builder->problems, event_place(builder),
			      "more than the limit of a million nodes, with aliases written out");
	else
		return true;
	return false;
}

static int compare_anchors(const void *a, const void *b)
{
	return strcmp(((const struct anchor *)a)->name, ((const struct anchor *)b)->name);
}

static struct anchor *open_anchor(struct builder *builder, const char *name)
{
	struct document *document = builder->document;
	struct anchor fresh = { .name = keep(document, name, strlen(name)) };
	struct anchor *anchor = keep(document, &fresh, sizeof fresh);
	*ARRAY_ADD(document->anchors, document->anchor_count) = anchor;
	struct anchor **slot = tsearch(anchor, &builder->anchors_by_name, compare_anchors);
	if (slot)
		*slot = anchor; /* a later anchor hides an earlier one of its name */
	return anchor;
}

static bool read_alias(struct builder *builder, size_t level, struct node *node)
{
	struct anchor wanted = { .name = (const char *)builder->event.data.alias.anchor };
	struct anchor **found = tfind(&wanted, &builder->anchors_by_name, compare_anchors);
	if (!found || !(*found)->complete) {
		problem_error(builder->problems, event_place(builder), "the alias *%.80s %s",
			      wanted.name,
			      found ? "stands inside its own anchor"
				    : "has no anchor before it; if it is text, put it in quotes");
		return false;
	}
	(*found)->aliased = true;
	*node = (*found)->node;
	return within_limits(builder, (*found)->node_count, level + (*found)->height);
}

static void read_scalar(struct builder *builder, struct node *node)
{
	const yaml_event_t *event = &builder->event;
	node->text = keep(builder->document, event->data.scalar.value, event->data.scalar.length);
	node->count = strlen(node->text);
	node->plain = event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
		      !str_equal((const char *)event->data.scalar.tag, YAML_STR_TAG);
	if (node->count != event->data.scalar.length)
		problem_error(builder->problems, node->at, "text cannot hold a NUL character");
}

static int compare_texts(const void *left, const void *right)
{
	const struct node *a = *(const struct node *const *)left;
	const struct node *b = *(const struct node *const *)right;
	int order = a->text == b->text ? 0 : strcmp(a->text, b->text);
	return order ? order : (a > b) - (a < b);
}

const struct node **nodes_find_firsts(const struct node *nodes, size_t count, size_t stride)
{
	AUTO_FREE const struct node **sorted = xcalloc(count, sizeof *sorted);
	const struct node **firsts = xcalloc(count, sizeof *firsts);
	for (size_t i = 0; i < count; i++)
		sorted[i] = &nodes[i * stride];
	qsort(sorted, count, sizeof *sorted, compare_texts);
	for (size_t i = 0, first = 0; i < count; i++) {
		if (sorted[i]->text != sorted[first]->text &&
		    strcmp(sorted[i]->text, sorted[first]->text) != 0)
			first = i;
		firsts[(size_t)(sorted[i] - nodes) / stride] = sorted[first];
	}
	return firsts;
}

struct members {
	struct member *items;
	size_t count;
};

static bool is_merge_key(const struct node *key)
{
	return key->kind == NODE_TEXT && key->plain && str_equal(key->text, "<<");
}

static void add_merged(struct builder *builder, const struct node *value, struct members *members)
{
	const struct node *maps = value->kind == NODE_LIST ? value->items : value;
	for (size_t i = 0; i < (value->kind == NODE_LIST ? value->count : 1); i++) {
		if (maps[i].kind != NODE_MAP) {
			problem_error(builder->problems, maps[i].at,
				      "<< takes a map or a list of maps, such as *base");
			continue;
		}
		EACH_MEMBER(member, &maps[i])
		{
			struct member *copy = ARRAY_ADD(members->items, members->count);
			*copy = *member;
			copy->key.merged = true;
		}
	}
}

static void finish_map(struct builder *builder, const struct node *children, size_t count,
		       struct node *map)
{
	struct members all = { 0 }, unique = { 0 };
	for (size_t i = 0; i + 1 < count; i += 2) {
		if (children[i].kind != NODE_TEXT)
			problem_error(builder->problems, children[i].at,
				      "a key must be text; put quotes around text that starts with "
				      "{ or [");
		else if (!is_merge_key(&children[i]))
			*ARRAY_ADD(all.items, all.count) =
				(struct member){ children[i], children[i + 1] };
	}
	for (size_t i = 0; i + 1 < count; i += 2)
		if (is_merge_key(&children[i]))
			add_merged(builder, &children[i + 1], &all);

	AUTO_FREE const struct node **firsts =
		nodes_find_firsts((const struct node *)all.items, all.count, 2);
	for (size_t i = 0; i < all.count; i++) {
		const struct node *key = &all.items[i].key;
		if (firsts[i] == key)
			*ARRAY_ADD(unique.items, unique.count) = all.items[i];
		else if (!key->merged)
			problem_error(builder->problems, key->at,
				      "duplicate key '%.80s'; the first is on line %u", key->text,
				      firsts[i]->at.line);
	}
	map->members = keep(builder->document, unique.items, unique.count * sizeof *unique.items);
	map->count = unique.count;
	free(all.items);
	free(unique.items);
}

static bool read_node(struct builder *builder, size_t level, struct node *node);

static bool read_children(struct builder *builder, size_t level, struct node *node)
{
	AUTO_FREE struct node *children = NULL;
	size_t count = 0;
	for (;;) {
		if (!advance(builder))
			return false;
		if (builder->event.type == YAML_SEQUENCE_END_EVENT ||
		    builder->event.type == YAML_MAPPING_END_EVENT)
			break;
		if (!read_node(builder, level, ARRAY_ADD(children, count)))
			return false;
	}
	if (node->kind == NODE_MAP) {
		finish_map(builder, children, count, node);
	} else {
		node->items = keep(builder->document, children, count * sizeof *children);
		node->count = count;
	}
	return true;
}

/* Reads the node that the current event starts, inside `level` lists and maps. */
static bool read_node(struct builder *builder, size_t level, struct node *node)
{
	const yaml_event_t *event = &builder->event;
	const yaml_char_t *name, *tag;
	*node = (struct node){ .at = event_place(builder) };
	if (event->type == YAML_ALIAS_EVENT)
		return read_alias(builder, level, node);
	if (event->type == YAML_SCALAR_EVENT) {
		name = event->data.scalar.anchor, tag = event->data.scalar.tag;
	} else if (event->type == YAML_SEQUENCE_START_EVENT) {
		name = event->data.sequence_start.anchor, tag = event->data.sequence_start.tag;
		node->kind = NODE_LIST;
	} else {
		name = event->data.mapping_start.anchor, tag = event->data.mapping_start.tag;
		node->kind = NODE_MAP;
	}
	/* Passing over a tag would turn `shell: ! grep x` into its opposite. */
	if (tag && !str_starts((const char *)tag, "tag:yaml.org,2002:"))
		problem_error(builder->problems, node->at,
			      "YAML reads '%.80s' as a tag; put quotes around text that starts "
			      "with !",
			      (const char *)tag);
	struct anchor *anchor = name ? open_anchor(builder, (const char *)name) : NULL;
	node->anchor = anchor ? builder->document->anchor_count : 0;

	size_t nodes_before = builder->node_count, deepest_before = builder->deepest;
	builder->deepest = level;
	if (!within_limits(builder, 1, level + (node->kind != NODE_TEXT)))
		return false;
	if (node->kind == NODE_TEXT)
		read_scalar(builder, node);
	else if (!read_children(builder, level + 1, node))
		return false;
	if (anchor)
		*anchor = (struct anchor){ anchor->name, *node, builder->node_count - nodes_before,
					   builder->deepest - level, .complete = true };
	return within_limits(builder, 0, deepest_before);
}

static bool read_stream(struct builder *builder)
{
	struct node *root = &builder->document->root;
	*root = (struct node){ .text = "", .at = { 1, 1 }, .plain = true };
	do {
		if (!advance(builder))
			return false;
	} while (builder->event.type == YAML_STREAM_START_EVENT);
	if (builder->event.type == YAML_STREAM_END_EVENT)
		return true;
	if (!advance(builder) || !read_node(builder, 0, root) || !advance(builder))
		return false;
	if (advance(builder) && builder->event.type != YAML_STREAM_END_EVENT)
		problem_error(builder->problems, event_place(builder),
			      "a second document starts here; a catalog is one, so remove the ---");
	return true;
}

static void leave_anchor(void *anchor)
{
	(void)anchor; /* the document's blocks hold it */
}

struct document *document_parse(const char *bytes, size_t length, struct problems *problems)
{
	struct builder builder = { .document = xcalloc(1, sizeof *builder.document),
				   .problems = problems,
				   .bytes = bytes,
				   .length = length };
	bool parsed = yaml_parser_initialize(&builder.parser);
	if (parsed) {
		yaml_parser_set_input(&builder.parser, feed, &builder);
		parsed = read_stream(&builder);
	} else {
		syntax_error_report(&builder.parser, bytes, length, problems);
	}
	yaml_event_delete(&builder.event);
	yaml_parser_delete(&builder.parser);
	tdestroy(builder.anchors_by_name, leave_anchor);
	if (parsed)
		return builder.document;
	document_free(builder.document);
	return NULL;
}

void document_free(struct document *document)
{
	if (!document)
		return;
	for (size_t i = 0; i < document->block_count; i++)
		free(document->blocks[i]);
	free(document->blocks);
	free(document->anchors);
	free(document);
}

const struct node *document_root(const struct document *document)
{
	return &document->root;
}

bool document_is_aliased(const struct document *document, const struct node *node)
{
	if (node->anchor && document->anchors[node->anchor - 1]->aliased)
		return true;
	for (size_t i = 0; node->kind == NODE_LIST && i < node->count; i++)
		if (document_is_aliased(document, &node->items[i]))
			return true;
	for (size_t i = 0; node->kind == NODE_MAP && i < node->count; i++)
		if (document_is_aliased(document, &node->members[i].value))
			return true;
	return false;
}

bool node_is_empty(const struct node *node)
{
	return !node ||
	       (node->kind == NODE_TEXT && node->plain &&
		(!node->count || str_equal(node->text, "~") || key_equal(node->text, "null")));
}

size_t node_weight(const struct node *node)
{
	size_t weight = sizeof *node + (node->kind == NODE_TEXT ? node->count : 0);
	for (size_t i = 0; node->kind == NODE_LIST && i < node->count; i++)
		weight += node_weight(&node->items[i]);
	for (size_t i = 0; node->kind == NODE_MAP && i < node->count; i++)
		weight += node_weight(&node->members[i].key) + node_weight(&node->members[i].value);
	return weight;
}
