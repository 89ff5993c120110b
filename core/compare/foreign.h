/* The JSON that hyperfine and Google Benchmark write, as records. */
#ifndef CORE_COMPARE_FOREIGN_H
#define CORE_COMPARE_FOREIGN_H

#include "core/record/record.h"

enum {
	FOREIGN_FILE_BYTES = 256 << 20,
	FOREIGN_ENTRY_BYTES = 16 << 20,
	FOREIGN_ENTRY_LIMIT = 100000,
	FOREIGN_VALUE_LIMIT = 1000000,
	FOREIGN_KEY_LIMIT = 1000, /* of one benchmark's counters, or one command's parameters */
};

/* Adds a record for each command or benchmark, and what the file says of its host. */
bool foreign_read(const char *path, struct record_list *records, struct run_host *host,
		  struct error *error);

#endif
