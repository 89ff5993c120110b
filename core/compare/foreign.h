/* The JSON that hyperfine and Google Benchmark write, as records. */
#ifndef CORE_COMPARE_FOREIGN_H
#define CORE_COMPARE_FOREIGN_H

#include "lib/base/json.h"

enum {
	FOREIGN_FILE_BYTES = 256 << 20,
	FOREIGN_ENTRY_BYTES = 16 << 20,
	FOREIGN_ENTRY_LIMIT = 100000,
	FOREIGN_VALUE_LIMIT = 1000000,
};

/* {host, records}, with a record for each command or benchmark. NULL at an error. */
json_object *foreign_read(const char *path, struct error *error);

#endif
