/* What the parts of the loader share. A catalog is read in this order:
 *
 *   load.c        the top level
 *   variants.c    the variants
 *   entry.c       each workload: `defaults`, then its own keys, through the table of keys
 *   lanes.c       its lanes and their options, and -l and --set
 *   rules.c       its budgets, gates and thresholds
 *   selection.c   the command line's overrides, -w and --tag, and one workload a combination
 *
 * Each of those calls only values.c and the files that read its own parts, never back.
 * An error never stops the reading: the value is left out, and the rest is still checked. */
#ifndef CORE_CATALOG_LOADER_H
#define CORE_CATALOG_LOADER_H

#include "core/catalog/document.h"
#include "lib/base/text.h"

enum {
	WORKLOAD_LIMIT = 100000,
	NAME_LIMIT = 64, /* parameters of a workload, vars of a variant, lanes, and their options */
	ENTRY_LIMIT = 1000, /* variants, and entries of any other list or map of settings */
	COUNT_LIMIT = 100000000, /* runs and the like */
	WEIGHT_LIMIT = 128 << 20, /* bytes, with aliases and defaults written out */
	TEXT_LIMIT = 256 << 20, /* bytes in all combinations' commands, with {names} replaced */
};

struct lane_uses {
	struct lane_use *items;
	size_t count;
};

struct loader {
	struct catalog *catalog;
	struct problems problems;
	struct lane_registry *registry;
	const struct catalog_overrides *overrides;
	const char *const *workload_keys; /* to advise on one that is in the wrong place */
	struct lane_uses chosen_lanes; /* by -l */
	struct pairs lane_failures; /* name to message, since a second look would cost a worker */
	bool vars_used[NAME_LIMIT]; /* in the baseline's order */
};

/* One workload while it is read. */
struct entry {
	struct loader *loader;
	struct workload_spec *spec;
	const char *key; /* the one being read */
	void *field; /* its place in the spec, for the readers that serve several keys */
	bool inherited; /* it stands in `defaults` */
	struct lane_uses configured; /* all lanes that were given options, in use or not */
	struct place parameter_places[NAME_LIMIT];
};

enum map_kind { MAP_TOP, MAP_VARIANT, MAP_WORKLOAD };

/* values.c. `what` names the value in messages. Each reports what it refuses. */
const char *value_text(struct loader *loader, const char *what, const struct node *value);
bool value_is_map(struct loader *loader, const char *what, const struct node *value, size_t limit);
/* The items of a list; anything else is a list of one. */
const struct node *value_items(const struct node *value, size_t *count);
/* A list of names, or one text with commas between them. Calls `take` for each. */
void value_each_name(struct entry *entry, const struct node *value,
		     void (*take)(struct entry *, const char *name, struct place at));
bool value_is_none(const struct node *value);
bool value_count(struct loader *loader, const char *what, const struct node *value, int64_t least,
		 int64_t most, int64_t *count);
bool value_duration(struct loader *loader, const char *what, const struct node *value, int64_t *ns);
void value_env(struct loader *loader, const struct node *value, struct pairs *env);
bool value_is_placeholder_name(struct loader *loader, const struct node *key);
/* Sorts a map's members by the known `keys` (NULL ends them) into `found`, and reports the rest. */
void value_fields(struct loader *loader, const struct node *map, enum map_kind kind,
		  const char *const *keys, const struct member **found,
		  const struct document *anchors_allowed);

/* load.c */
extern const char *const top_keys[];

/* variants.c. `at` is the place of the key `variants`. */
extern const char *const variant_keys[];
void variants_read(struct loader *loader, const struct node *map);
void variants_use_trees(struct loader *loader, struct place at);
void variants_check_use(struct loader *loader, struct place at);
void variants_free(struct catalog *catalog);

/* entry.c */
const char *const *entry_keys(void); /* NULL ends them */
void spec_init(struct workload_spec *spec, const char *directory);
void spec_free(struct workload_spec *spec);
/* Either map may be NULL. Without `own`, only the defaults are checked. */
void entry_read(struct loader *loader, const struct node *defaults, const struct node *own,
		struct workload_spec *spec);

/* parameters.c */
void parameters_read(struct entry *entry, const struct node *value);
void parameters_check(struct entry *entry);
/* At most WORKLOAD_LIMIT + 1. */
size_t parameters_combinations(const struct workload_spec *spec);
/* Its part of TEXT_LIMIT, with each parameter at its longest. Exact only up to that limit. */
uint64_t parameters_text_size(const struct catalog *catalog, const struct workload_spec *spec);

/* lanes.c */
void lanes_read(struct entry *entry, const struct node *value);
void lanes_choose(struct loader *loader); /* reads -l */
void lanes_settle(struct entry *entry); /* applies -l, and gives each lane its options */
void lanes_apply_settings(struct loader *loader, const bool *selected);
const struct lane *lanes_look_up(struct loader *loader, const char *name, const char **failure);
struct lane_use *lane_uses_find(struct lane_use *uses, size_t count, const char *name);
void lane_uses_free(struct lane_use *uses, size_t count);

/* rules.c. These need the workload's lanes, as they are before -l. */
void rules_read_budgets(struct entry *entry, const struct node *value);
void rules_read_gate(struct entry *entry, const struct node *value);
void rules_read_threshold(struct entry *entry, const struct node *value);
void rules_read_better(struct entry *entry, const struct node *value);
void rules_free(struct metric_rules *rules);

/* gates.c. Applies --gate, once every workload has its lanes. */
void gates_settle(struct loader *loader);

/* selection.c. Fills the catalog's workloads, unless there is an error. */
void selection_apply(struct loader *loader);

#endif
