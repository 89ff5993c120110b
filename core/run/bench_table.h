/* A workload's own figures over its timed executions, and what their names say about them. */
#ifndef CORE_RUN_BENCH_TABLE_H
#define CORE_RUN_BENCH_TABLE_H

#include "core/record/record.h"

struct bench_value {
	char *id; /* the row's name, a NUL, and the key */
	double value;
};

/* Those of one execution. */
struct bench_values {
	struct bench_value *items;
	size_t count;
};

/* Starts zeroed. */
struct bench_table {
	struct table_row *rows;
	size_t executions;
};

/* Adds one execution. `values` is NULL if it failed. */
void bench_table_add(struct bench_table *table, const struct bench_values *values);
/* Adds the record's `benchmarks`. `better` overrides what a key's name implies. */
void bench_table_describe(const struct bench_table *table, const struct pairs *better,
			  struct record *record);
void bench_table_free(struct bench_table *table);

struct key_meaning {
	const char *unit;
	enum profrun_better better;
};

struct key_meaning key_meaning_of(const char *key);

#endif
