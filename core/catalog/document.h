/* One YAML document as a small tree that keeps places, with aliases and `<<` resolved. */
#ifndef CORE_CATALOG_DOCUMENT_H
#define CORE_CATALOG_DOCUMENT_H

#include "core/catalog/problems.h"

enum {
	DOCUMENT_BYTE_LIMIT = 16 << 20,
	DOCUMENT_DEPTH_LIMIT = 64,
	DOCUMENT_NODE_LIMIT = 1000000,
};

enum node_kind { NODE_TEXT, NODE_LIST, NODE_MAP };

struct node {
	union {
		const char *text;
		const struct node *items;
		const struct member *members; /* its own, then the merged; no key comes twice */
	};
	struct place at;
	uint32_t count; /* of bytes, items or members */
	uint32_t kind : 2;
	uint32_t plain : 1; /* text that was not quoted */
	uint32_t merged : 1; /* a key that came from `<<` */
	uint32_t anchor : 28; /* its number from 1, or 0 */
};

struct member {
	struct node key, value; /* the key is text */
};

#define EACH_MEMBER(each, map) \
	for (const struct member *each = (map)->members; each < (map)->members + (map)->count; \
	     each++)

struct document;

/* NULL after an error that leaves no tree. Lesser errors, such as a repeated key, leave one. */
struct document *document_parse(const char *bytes, size_t length, struct problems *problems);
void document_free(struct document *document); /* accepts NULL */
const struct node *document_root(const struct document *document);
bool document_is_aliased(const struct document *document, const struct node *node);

/* No node, no value, `~` or `null`. */
bool node_is_empty(const struct node *node);
/* About how many bytes a copy would take, with every alias written out. */
size_t node_weight(const struct node *node);
/* Gives, for each of `count` text nodes, the earliest with the same text, which may be itself. */
const struct node **nodes_find_firsts(const struct node *nodes, size_t count, size_t stride);

#endif
