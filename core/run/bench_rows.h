/* The rows that a workload reports about itself in PROFRUN_BENCH_JSONL. */
#ifndef CORE_RUN_BENCH_ROWS_H
#define CORE_RUN_BENCH_ROWS_H

#include "lib/base/json.h"

enum { BENCH_FILE_LIMIT = 64 << 20, BENCH_LINE_LIMIT = 1 << 20, BENCH_METRIC_LIMIT = 10000 };

/* What one process reported. */
struct bench_rows {
	json_object *medians; /* row name to key to median; NULL if there was no row */
	int64_t row_count, error_count;
	char *first_error; /* with its line */
	double allocated_bytes; /* the largest, or NaN */
};

/* Reads JSON Lines, or a Google Benchmark document. Nothing in the file is fatal. */
void bench_rows_read(const char *path, struct bench_rows *rows);
void bench_rows_free(struct bench_rows *rows);

/* The record's `benchmarks`, from the `medians` (or null) of each timed execution. `better`
 * overrides what a key's name implies. */
json_object *bench_rows_reduce(json_object *executions, const struct pairs *better);

/* {median, mean, stddev, min, max, low, high}, without what is unknown. Sorts the values. */
json_object *statistics_to_json(double *values, size_t count);

#endif
