#include "plugins/memory/trace/input.h"

#include <errno.h>
#include <fcntl.h>
#include <zstd.h>

#include "plugins/memory/analyser/store.h"
#include "plugins/memory/trace/unpacker.h"

/* Small enough to be still in the cache when it is parsed. */
enum { READ_BYTES = UNPACKED_BYTES / 4, BUFFER_BYTES = INPUT_HELD_LIMIT + UNPACKED_BYTES + 8 };

static bool take_unpacked(struct input *input, struct error *error)
{
	const struct unpacked *piece = unpacker_next(input->unpacker);
	input->end = mempcpy(input->end, piece->bytes, piece->length);
	input->ended = piece->length == 0;
	input->cut = piece->cut;
	return !piece->failure ||
	       error_set(error, "%s: cannot unpack it: %s", input->path, piece->failure);
}

bool input_more(struct input *input, struct error *error)
{
	size_t held = input_held(input);
	input->at = memmove(input->buffer, input->at, held);
	input->end = input->at + held;
	if (input->unpacker)
		return take_unpacked(input, error);
	ssize_t got = TEMP_FAILURE_RETRY(read(input->fd, input->end, READ_BYTES));
	if (got < 0)
		return error_errno(error, "cannot read %s", input->path);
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
	if (input->fd < 0 || !(input->buffer = store_resize(NULL, BUFFER_BYTES, 1)))
		return error_errno(error, "cannot read %s", path);
	input->at = input->end = input->buffer;
	if (!input_want(input, sizeof(uint32_t), error))
		return false;
	if (!is_packed(input))
		return true;
	input->unpacker = unpacker_start(input->fd, input->at, input_held(input));
	input->end = input->at;
	return input->unpacker || error_errno(error, "cannot unpack %s", path);
}

void input_close(struct input *input)
{
	unpacker_stop(input->unpacker);
	if (input->path && input->fd >= 0)
		close(input->fd);
	store_free(input->buffer);
	*input = (struct input){ 0 };
}
