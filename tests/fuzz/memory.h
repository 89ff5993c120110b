/* What the fuzz targets of the memory lane's two readers do with a file. */
#ifndef TESTS_FUZZ_MEMORY_H
#define TESTS_FUZZ_MEMORY_H

#include "lib/base/file.h"
#include "plugins/memory/report/report.h"
#include "plugins/memory/trace/read.h"
#include "tests/fuzz/fuzz.h"

static inline void fuzz_memory_trace(const char *path)
{
	AUTO_FREE char *spill = path_join(fuzz_directory(), "spill");
	AUTO_FREE char *output = path_join(fuzz_directory(), "output");
	AUTO_ERROR struct error error = { 0 };
	AUTO_FINDINGS struct findings findings = { 0 }, again = { 0 };
	AUTO_REPORT struct report report = { 0 };
	if (!trace_analyse(path, &(struct analyser_settings){ spill, 3, 3 }, NULL, &findings,
			   &error))
		return;
	VECTOR_EACH(pool, findings.pools)
		if (pool->name == NO_NUMBER)
			pool->name = texts_add_string(&findings.texts, "call site");
	/* What could be read must also give a report, and a copy. */
	if (!report_select(&report, &findings,
			   &(struct report_options){ 3, 3, .sort = "lifetime-tail" }, spill,
			   &error) ||
	    !report_write(&report, REPORT_TEXT, output, &error) ||
	    !report_write(&report, REPORT_JSONL, output, &error))
		abort();
	if (!findings.is_binary)
		return;
	struct jsonl_writer *copy = jsonl_writer_open(output, &findings, &error);
	if (!copy || !trace_analyse(path, &(struct analyser_settings){ 0 }, copy, &again, &error) ||
	    !jsonl_writer_close(copy, &error))
		abort();
}

#endif
