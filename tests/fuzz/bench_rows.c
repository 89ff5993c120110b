/* Seeds: bench_rows/rows.jsonl bench_rows/google.json */
#include "core/run/bench_rows.h"
#include "tests/fuzz/fuzz.h"

void fuzz_one(const uint8_t *data, size_t size, const char *path)
{
	CLEANUP(bench_rows_free) struct bench_rows rows = { 0 };
	bench_rows_read(path, &rows);
	CLEANUP(bench_table_free) struct bench_table table = { 0 };
	AUTO_RECORD struct record *record = record_new();
	bench_table_add(&table, &rows.medians);
	bench_table_describe(&table, &(struct pairs){ 0 }, record);
}
