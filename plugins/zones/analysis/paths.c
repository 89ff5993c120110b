/* The tree of nested zones, with a root for each name of a thread. */
#include "plugins/zones/analysis/analysis.h"

/* NULL past the limit. */
static struct path *intern_path(struct analysis *analysis, struct found_path found, bool must_add)
{
	uint32_t key[] = { found.outer, found.text, found.process, found.is_aside };
	uint32_t number = must_add || analysis->paths.count < PATH_LIMIT
				  ? intern_add(&analysis->path_numbers, key, sizeof key)
				  : intern_find(&analysis->path_numbers, key, sizeof key);
	if (number == INTERN_ABSENT)
		return NULL;
	if (number == analysis->paths.count) {
		struct path *path = xmalloc(sizeof *path);
		*path = (struct path){ .number = number, .found = found };
		*ARRAY_ADD(analysis->paths.items, analysis->paths.count) = path;
	}
	return analysis->paths.items[number];
}

static struct path *folded_under(struct analysis *analysis, const struct path *outer, uint32_t text)
{
	struct path *path = intern_path(
		analysis, (struct found_path){ outer ? outer->number : NO_NUMBER, text, NO_NUMBER },
		true);
	path->found.process = 0;
	path->is_folded = true;
	return path;
}

static struct path *folded_root(struct analysis *analysis)
{
	if (!analysis->folded)
		analysis->folded = folded_under(analysis, folded_under(analysis, NULL, 0),
						analysis_text(analysis, "[truncated]"));
	return analysis->folded;
}

struct path *paths_of_thread(struct analysis *analysis, struct track place)
{
	struct found_path root = { NO_NUMBER, place.thread, place.process, place.name != 0 };
	return intern_path(analysis, root, false) ?: folded_root(analysis);
}

struct path *paths_find(struct analysis *analysis, const struct thread *thread, struct name *name,
			uint32_t *recursion)
{
	struct path *outer = thread->top->path, *path = NULL;
	if (!outer->is_folded && outer->depth < PATH_DEPTH_LIMIT)
		path = intern_path(analysis, (struct found_path){ outer->number, name->found.text },
				   false);
	if (!path || !path->depth) {
		const struct open_zone *same = thread_find_zone(thread, name);
		*recursion = same > thread->stack ? (uint32_t)(thread->top + 1 - same) : 0;
		if (!path)
			return folded_under(analysis, folded_root(analysis), name->found.text);
		path->depth = outer->depth + 1;
		path->recursion = *recursion;
	}
	*recursion = path->recursion;
	name->last_outer = outer;
	return name->last_path = path;
}
