/* The analyser's report: which rows it has, and their two forms. */
#ifndef PLUGINS_MEMORY_REPORT_REPORT_H
#define PLUGINS_MEMORY_REPORT_REPORT_H

#include "plugins/memory/analyser/findings.h"

#define REPORT_SORT_KEYS "live|high-water|allocated|lifetime-tail|allocs|frees|name"

struct report_options {
	uint64_t top, occurrences, min_live_bytes;
	const char *name; /* NULL for every pool */
	const char *sort; /* one of REPORT_SORT_KEYS */
};

struct pool_row {
	uint64_t keys[2]; /* of the order */
	const char *name;
	struct pool *pool;
};

struct occurrence_row {
	const char *name;
	const struct occurrence *occurrence;
};

struct occurrence_rows {
	VECTOR(struct occurrence_row) rows;
};

/* It borrows from the findings, whose pools must all have names, and which may gain no text. */
struct report {
	const struct findings *findings;
	const char *sort;
	uint64_t names; /* the pools that passed the filters */
	VECTOR(struct pool_row) pools;
	struct occurrence_rows lifetimes, live;
};

/* Finds the percentiles of the pools that need them. */
bool report_select(struct report *report, struct findings *findings,
		   const struct report_options *options, const char *spill_path,
		   struct error *error);
void report_free(struct report *report); /* accepts a zeroed one */
#define AUTO_REPORT CLEANUP(report_free)

enum report_form { REPORT_TEXT, REPORT_JSONL };

bool report_write(const struct report *report, enum report_form form, const char *path,
		  struct error *error);

extern const char *const report_anomaly_names[ANOMALY_COUNT];

#endif
