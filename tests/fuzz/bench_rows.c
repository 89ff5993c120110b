/* Seeds: bench_rows/rows.jsonl bench_rows/google.json */
#include "core/run/bench_rows.h"
#include "tests/fuzz/fuzz.h"

void fuzz_one(const uint8_t *data, size_t size, const char *path)
{
	CLEANUP(bench_rows_free) struct bench_rows rows = { 0 };
	bench_rows_read(path, &rows);
	AUTO_JSON json_object *executions = json_object_new_array();
	json_push(executions, STEAL(rows.medians));
	json_object_put(bench_rows_reduce(executions, &(struct pairs){ 0 }));
}
