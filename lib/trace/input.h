/* The bytes of a trace file, unpacked on the way if it is compressed. */
#ifndef LIB_TRACE_INPUT_H
#define LIB_TRACE_INPUT_H

#include "lib/base/error.h"

/* A reader may ask for more only while it holds at most this many bytes. */
enum { INPUT_HELD_LIMIT = (1 << 20) + 64 };

struct input {
	/* What has been read and not yet used. Readers move `at`, and may use 8 bytes at `end`.
	 * If they move it in steps of 8, it stays aligned. */
	char *at, *end;
	bool ended; /* nothing follows `end` */
	bool cut; /* it ended inside a compressed frame */
	const char *path; /* borrowed */

	int fd;
	char *buffer;
	struct decompressor *source;
	struct unpacker *unpacker; /* NULL for a plain file */
};

bool input_open(struct input *input, const char *path, struct error *error);
/* Adds at least a byte, or sets `ended`. The bytes that are held may move. */
bool input_more(struct input *input, struct error *error);
/* Reads until that many bytes are held, or the file ends. */
bool input_want(struct input *input, size_t count, struct error *error);
void input_close(struct input *input); /* accepts a zeroed one */
#define AUTO_INPUT CLEANUP(input_close)

static inline size_t input_held(const struct input *input)
{
	return (size_t)(input->end - input->at);
}

#endif
