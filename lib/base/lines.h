/* Reads a text file a line at a time, in bounded memory. A UTF-8 BOM and CRLF are removed. */
#ifndef LIB_BASE_LINES_H
#define LIB_BASE_LINES_H

#include <stdint.h>

#include "lib/base/error.h"
#include "lib/base/text.h"

struct lines {
	char *line; /* without its ending; may be changed, and lives until the next call */
	size_t length;
	size_t number; /* from 1 */
	bool cut; /* the file ended before this line did */
	uint64_t offset; /* in the file, just past this line */
	const char *path; /* borrowed */
	/* If set, the bytes come from here. Gives how many, 0 at the end, or -1 with an error. */
	ssize_t (*read)(void *source, char *bytes, size_t capacity, struct error *error);
	void (*free_source)(void *source);
	void *source;

	int fd;
	uint64_t size_limit; /* 0 for none */
	size_t limit, start;
	bool opened, at_end;
	struct text buffer;
};

/* A line of more than `limit` bytes is an error. */
bool lines_open(struct lines *lines, const char *path, size_t limit, struct error *error);
/* Refuses more than `limit` bytes in all: now if the file's size shows it, else as they come. */
bool lines_limit_size(struct lines *lines, uint64_t limit, struct error *error);
/* False at the end of the file, and at an error, which sets error->message. */
bool lines_next(struct lines *lines, struct error *error);
void lines_close(struct lines *lines); /* accepts a zeroed one */
#define AUTO_LINES CLEANUP(lines_close)

/* For a first line that no LF ends: whether it is really several, each ended by a CR. */
bool lines_end_in_cr(const char *text, size_t length);
#define LINES_CR_ADVICE "the lines end in CR alone; convert them with tr '\\r' '\\n'"

#endif
