/* Knows Google Benchmark by what any execution prints or reports, as it must not be judged by its
 * totals (core/compare/harness.h). */
#ifndef CORE_RUN_GOOGLE_OUTPUT_H
#define CORE_RUN_GOOGLE_OUTPUT_H

#include "core/run/bench_rows.h"
#include "core/run/trial.h"

/* Marks the record as self-timed. Where no row can be lost by that, it also has later executions
 * write their results to PROFRUN_BENCH_JSONL. */
void google_output_note(struct trial *trial, const struct execution *execution,
			const struct bench_rows *rows);

#endif
