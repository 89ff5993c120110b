/* Writes a run's folder. Whatever happens, each line of results.jsonl but the last is whole. */
#ifndef CORE_RECORD_STORE_H
#define CORE_RECORD_STORE_H

#include "core/record/planned.h"
#include "core/record/record.h"

#define DEFAULT_PARENT "profrun-out"

struct store {
	char *directory; /* absolute */
	char *shown; /* as the user would type it */
	int lock, results;
	struct run_info run_info; /* store_write_run stores changes */
};

enum store_outcome { STORE_OK, STORE_REFUSED, STORE_FAILED }; /* the user's choice, or the disk */

bool store_make_default_parent(struct error *error);
/* Takes a new or empty folder. NULL makes one under profrun-out/, linked as profrun-out/latest. */
enum store_outcome store_create(struct store *store, const char *path, struct error *error);
/* Takes a folder that holds a run, to add to it. */
enum store_outcome store_reopen(struct store *store, const char *path, struct error *error);
void store_close(struct store *store); /* accepts a zeroed one */
#define AUTO_STORE CLEANUP(store_close)

/* Gives the line of the planned workload at `position`, which the caller frees; NULL at the end. */
typedef char *store_planned_line(size_t position, void *context);
/* Replaces run.json in one step. The workloads are streamed, as there may be 100,000. */
bool store_write_run(struct store *store, store_planned_line *next, void *context,
		     struct error *error);
/* Appends the records, all or none, and syncs them after the lanes' files that they name. */
bool store_append_records(struct store *store, const struct record_list *records,
			  struct error *error);
/* Drops everything in results.jsonl after its first `size` bytes. */
bool store_truncate(struct store *store, uint64_t size, struct error *error);

/* results.jsonl is in the catalog's order, so the records of a workload that finishes before its
 * turn are parked: stored as safely, under the index of the first. */
bool store_park_records(struct store *store, const struct record_list *records,
			struct error *error);
bool store_has_parked(const struct store *store, size_t index);
/* Moves those `count` records to results.jsonl, and adds them to an empty list. */
bool store_unpark_records(struct store *store, size_t index, size_t count,
			  struct record_list *records, struct error *error);
/* For a run that has every record: a kill may have left a copy behind. */
void store_drop_parked(struct store *store);

/* "workloads/0007-index-size-1000": safe for any label, and unique by the index. */
char *store_artifact_root(size_t index, const char *label) NEVER_NULL;

#endif
