/* Reads a file in the format of valgrind-ws, which the lane's own valgrind tool writes too. */
#ifndef PLUGINS_WSS_RECORDING_H
#define PLUGINS_WSS_RECORDING_H

#include <stdint.h>

#include "lib/base/error.h"

enum {
	RECORDING_SIZE_LIMIT = 1 << 30,
	RECORDING_LINE_LIMIT = 16 << 20,
	RECORDING_ROW_LIMIT = 20000000,
	RECORDING_STACK_LIMIT = 1000000,
	RECORDING_NO_STACK = -1
};

struct recording_row {
	uint64_t time;
	uint32_t insn_pages, data_pages;
	int32_t stack;
	uint32_t line;
};

/* The last two are the program's marks: a pair, and a begin that had no end. */
enum pass_kind { PASS_RUN, PASS_BLOCKS, PASS_MARKS, PASS_UNENDED };

/* The distinct pages of a stretch of the run. */
struct recording_pass {
	enum pass_kind kind;
	uint64_t begin, end, insn_pages, data_pages;
};

/* A number that the file does not give is 0. */
struct recording {
	const char *path; /* borrowed */
	char *writer, *time_unit;
	uint64_t page_size, step, window, instructions, threads;

	struct recording_row *rows;
	size_t row_count;
	bool has_info;
	size_t columns_line, table_end_line; /* the column names, and the "--" after the summary */

	char **stacks; /* by id: FILE:LINE|FILE:LINE, or NULL where the file skips an id */
	size_t stack_count;
	struct recording_pass *passes;
	size_t pass_count;
};

bool recording_read(struct recording *recording, const char *path, struct error *error);
void recording_free(struct recording *recording);
#define AUTO_RECORDING CLEANUP(recording_free)

#endif
