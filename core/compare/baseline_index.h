/* The baseline's workloads, so that each of the candidate's can find its own. */
#ifndef CORE_COMPARE_BASELINE_INDEX_H
#define CORE_COMPARE_BASELINE_INDEX_H

#include "core/compare/source.h"

struct baseline_entry {
	char *label;
	struct source_place place;
	bool is_ungated; /* by `gate: none` */
	bool matched;
	size_t next_alike; /* the next entry with the same key, or 0 */
};

/* Starts zeroed. */
struct baseline_index {
	struct baseline_entry *items;
	size_t count;
	struct baseline_key *keys;
};

/* `alias` is a second key, or NULL. It serves only if no earlier entry has it. */
void baseline_index_add(struct baseline_index *index, const struct record *record,
			struct source_place place, const char *key, const char *alias);
/* Marks it as matched. Repeats of one key are given in their order. NULL if none is left. */
struct baseline_entry *baseline_index_take(struct baseline_index *index, const char *key);
void baseline_index_free(struct baseline_index *index);

#endif
