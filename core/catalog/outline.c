#include "core/catalog/outline.h"

#include "core/catalog/document.h"
#include "lib/base/file.h"

static const struct node *member_of(const struct node *map, const char *key, enum node_kind kind)
{
	if (!map || map->kind != NODE_MAP)
		return NULL;
	EACH_MEMBER(member, map)
	{
		if (key_equal(member->key.text, key) && member->value.kind == kind)
			return &member->value;
	}
	return NULL;
}

bool outline_workload_names(const char *path, struct strlist *names)
{
	AUTO_TEXT struct text content = { 0 };
	if (!file_read(path, DOCUMENT_BYTE_LIMIT, &content, NULL))
		return false;
	struct problems problems = { path };
	struct document *document =
		document_parse(text_string(&content), content.length, &problems);
	const struct node *list =
		document ? member_of(document_root(document), "workloads", NODE_LIST) : NULL;
	for (size_t i = 0; list && i < list->count; i++) {
		const struct node *name = member_of(&list->items[i], "name", NODE_TEXT);
		if (name)
			strlist_add(names, name->text);
	}
	document_free(document);
	CLEANUP(diagnostics_free) struct diagnostics unused = { 0 };
	problems_deliver(&problems, &unused);
	return names->count > 0;
}
