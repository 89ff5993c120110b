#include "plugins/memory/trace/input.h"

#include <errno.h>
#include <fcntl.h>

#include "plugins/memory/analyser/store.h"

/* Small enough to be still in the cache when it is parsed. */
enum { STEP_BYTES = 128 << 10 };

static ssize_t read_step(const struct input *input, char *bytes, struct error *error)
{
	ssize_t got;
	do
		got = read(input->fd, bytes, STEP_BYTES);
	while (got < 0 && errno == EINTR);
	if (got < 0)
		error_format_errno(error, "cannot read %s", input->path);
	return got;
}

static bool unpack_step(struct input *input, struct error *error)
{
	ZSTD_outBuffer out = { input->end, STEP_BYTES };
	while (!out.pos) {
		size_t used = input->packed.pos;
		size_t left = ZSTD_decompressStream(input->unpacker, &out, &input->packed);
		if (ZSTD_isError(left))
			return error_set(error, "%s: cannot unpack it: %s", input->path,
					 ZSTD_getErrorName(left));
		if (out.pos || input->packed.pos != used)
			input->inside_frame = left != 0;
		if (out.pos || input->packed.pos < input->packed.size)
			continue;
		ssize_t got = read_step(input, input->packed_bytes, error);
		if (got <= 0) {
			input->ended = true;
			input->cut = input->inside_frame;
			return got == 0;
		}
		input->packed = (ZSTD_inBuffer){ input->packed_bytes, (size_t)got };
	}
	input->end += out.pos;
	return true;
}

bool input_more(struct input *input, struct error *error)
{
	size_t held = input_held(input);
	input->at = memmove(input->buffer, input->at, held);
	input->end = input->at + held;
	if (input->unpacker)
		return unpack_step(input, error);
	ssize_t got = read_step(input, input->end, error);
	if (got < 0)
		return false;
	input->end += got;
	input->ended = got == 0;
	return true;
}

bool input_want(struct input *input, size_t count, struct error *error)
{
	while (input_held(input) < count && !input->ended)
		if (!input_more(input, error))
			return false;
	return true;
}

static bool is_packed(const struct input *input)
{
	uint32_t magic = 0;
	memcpy(&magic, input->at, smaller(sizeof magic, input_held(input)));
	return magic == ZSTD_MAGICNUMBER ||
	       (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
}

bool input_open(struct input *input, const char *path, struct error *error)
{
	*input = (struct input){ .path = path, .fd = open(path, O_RDONLY | O_CLOEXEC) };
	if (input->fd < 0 || !(input->buffer = store_resize(NULL, INPUT_HELD_LIMIT + STEP_BYTES + 1, 1)))
		return error_errno(error, "cannot read %s", path);
	input->at = input->end = input->buffer;
	if (!input_want(input, sizeof(uint32_t), error))
		return false;
	if (!is_packed(input))
		return true;
	size_t held = input_held(input);
	input->packed_bytes = store_resize(NULL, larger(held, STEP_BYTES), 1);
	if (!input->packed_bytes || !(input->unpacker = ZSTD_createDStream()))
		return error_errno(error, "cannot read %s", path);
	input->packed = (ZSTD_inBuffer){ memcpy(input->packed_bytes, input->at, held), held };
	input->end = input->at;
	return true;
}

void input_close(struct input *input)
{
	if (input->path && input->fd >= 0)
		close(input->fd);
	ZSTD_freeDStream(input->unpacker);
	store_free(input->packed_bytes);
	store_free(input->buffer);
	*input = (struct input){ 0 };
}
