/* Names generated code from a runtime's perf-PID.map, whose lines are "START SIZE NAME" in hex. */
#ifndef LIB_UNWIND_JIT_MAP_H
#define LIB_UNWIND_JIT_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { JIT_LINE_LIMIT = 1 << 20, JIT_NAME_LIMIT = 1024, JIT_BYTES_LIMIT = 1 << 30 };

struct jit_address {
	uint64_t address;
	char **name; /* left NULL if lines of different names cover the address */
	bool is_reused;
};

/* Sorts the addresses. Skips lines of another form, cuts long names, and stops at a limit. */
void jit_map_name(const char *path, struct jit_address *addresses, size_t count);

#endif
