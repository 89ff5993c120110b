/* Seeds: captures/dhat_*.log captures/callgrind*.log */
#include "lib/valgrind/processes.h"
#include "tests/fuzz/fuzz.h"

void fuzz_one(const uint8_t *data, size_t size, const char *path)
{
	CLEANUP(valgrind_log_free) struct valgrind_log log = { 0 };
	if (!valgrind_log_read(&log, path, 0, NULL))
		return;
	for (size_t i = 0; i < log.count; i++) {
		const char *total = valgrind_process_said(&log.processes[i], "Total:");
		log.processes[i].figure = valgrind_next_number(&total);
	}
	valgrind_find_forks(&log, log.processes);
	valgrind_choose_process(&log);
}
