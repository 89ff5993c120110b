/* The rows that a workload reports about itself in PROFRUN_BENCH_JSONL. */
#ifndef CORE_RUN_BENCH_ROWS_H
#define CORE_RUN_BENCH_ROWS_H

#include "core/run/bench_table.h"

enum { BENCH_FILE_LIMIT = 64 << 20, BENCH_LINE_LIMIT = 1 << 20, BENCH_METRIC_LIMIT = 10000 };

/* What one process reported. */
struct bench_rows {
	struct bench_values medians;
	int64_t row_count, error_count;
	char *first_error; /* with its line */
	double allocated_bytes; /* the largest, or NaN */
	bool has_open_count; /* a Google Benchmark chose its own number of iterations */
};

/* Reads JSON Lines, or a Google Benchmark document. Nothing in the file is fatal. */
void bench_rows_read(const char *path, struct bench_rows *rows);
void bench_rows_free(struct bench_rows *rows);

#endif
