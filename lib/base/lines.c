#include "lib/base/lines.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "lib/base/encoding.h"

bool lines_open(struct lines *lines, const char *path, size_t limit, struct error *error)
{
	*lines = (struct lines){ .path = path, .limit = limit };
	lines->fd = open(path, O_RDONLY | O_CLOEXEC);
	lines->opened = lines->fd >= 0;
	text_add(&lines->buffer, "");
	return lines->opened || error_errno(error, "%s", path);
}

static bool check_size(const struct lines *lines, uint64_t size, struct error *error)
{
	return !lines->size_limit || size <= lines->size_limit ||
	       error_set(error, "%s: larger than the limit of %" PRIu64 " bytes", lines->path,
			 lines->size_limit);
}

bool lines_limit_size(struct lines *lines, uint64_t limit, struct error *error)
{
	struct stat status;
	lines->size_limit = limit;
	return fstat(lines->fd, &status) != 0 || check_size(lines, (uint64_t)status.st_size, error);
}

static bool read_more(struct lines *lines, struct error *error)
{
	struct text *buffer = &lines->buffer;
	if (lines->start) {
		memmove(buffer->data, buffer->data + lines->start, buffer->length - lines->start);
		text_truncate(buffer, buffer->length - lines->start);
		lines->start = 0;
	}
	char chunk[65536];
	ssize_t got = lines->read ? lines->read(lines->source, chunk, sizeof chunk, error)
				  : TEMP_FAILURE_RETRY(read(lines->fd, chunk, sizeof chunk));
	if (got < 0)
		return lines->read ? false : error_errno(error, "%s", lines->path);
	text_add_bytes(buffer, chunk, (size_t)got);
	lines->at_end = got == 0;
	return check_size(lines, lines->offset + buffer->length, error);
}

static void take_line(struct lines *lines, size_t length, bool cut)
{
	lines->line = lines->buffer.data + lines->start;
	lines->cut = cut;
	lines->start += length + !cut;
	lines->offset += length + !cut;
	if (length && lines->line[length - 1] == '\r')
		length--;
	lines->line[length] = '\0';
	size_t mark = lines->number++ ? 0 : utf8_bom_length(lines->line, length);
	lines->line += mark;
	lines->length = length - mark;
}

bool lines_end_in_cr(const char *text, size_t length)
{
	return length > 1 && memchr(text, '\r', length - 1) && !memchr(text, '\0', length);
}

bool lines_next(struct lines *lines, struct error *error)
{
	for (size_t searched = 0;;) {
		const char *start = lines->buffer.data + lines->start;
		size_t available = lines->buffer.length - lines->start;
		const char *end = memchr(start + searched, '\n', available - searched);
		size_t length = end ? (size_t)(end - start) : available;
		if (!end && !lines->number && (lines->at_end || length > lines->limit) &&
		    lines_end_in_cr(start, length))
			return error_set(error, "%s:1: " LINES_CR_ADVICE, lines->path);
		if (length > lines->limit)
			return error_set(error,
					 "%s:%zu: the line is longer than the limit of %zu bytes",
					 lines->path, lines->number + 1, lines->limit);
		if (end || (lines->at_end && length)) {
			take_line(lines, length, !end);
			return true;
		}
		if (lines->at_end || !read_more(lines, error))
			return false;
		searched = available;
	}
}

void lines_close(struct lines *lines)
{
	if (lines->opened)
		close(lines->fd);
	lines->opened = false;
	if (lines->source)
		lines->free_source(STEAL(lines->source));
	text_free(&lines->buffer);
}
