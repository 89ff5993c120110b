#include "lib/trace/input.h"

#include <errno.h>
#include <fcntl.h>

#include "lib/trace/store.h"
#include "lib/trace/unpacker.h"

/* Small enough to be still in the cache when it is parsed. */
enum { READ_BYTES = UNPACKED_BYTES / 4, BUFFER_BYTES = INPUT_HELD_LIMIT + UNPACKED_BYTES + 8 };

static bool take_unpacked(struct input *input, struct error *error)
{
	const struct unpacked *piece = unpacker_next(input->unpacker);
	input->end = mempcpy(input->end, piece->bytes, piece->length);
	input->ended = piece->length == 0;
	input->cut = input->ended && decompressor_is_cut(input->source);
	return !piece->failure || error_set(error, "%s", piece->failure);
}

bool input_more(struct input *input, struct error *error)
{
	size_t held = input_held(input);
	input->at = memmove(input->buffer, input->at, held);
	input->end = input->at + held;
	if (input->unpacker)
		return take_unpacked(input, error);
	ssize_t got = decompressor_read(input->source, input->end, READ_BYTES, error);
	if (got < 0)
		return false;
	input->end += got;
	input->ended = got == 0;
	input->cut = input->ended && decompressor_is_cut(input->source);
	return true;
}

bool input_want(struct input *input, size_t count, struct error *error)
{
	while (input_held(input) < count && !input->ended)
		if (!input_more(input, error))
			return false;
	return true;
}

bool input_open(struct input *input, const char *path, struct error *error)
{
	*input = (struct input){ .path = path, .fd = open(path, O_RDONLY | O_CLOEXEC) };
	if (input->fd < 0 || !(input->buffer = store_resize(NULL, BUFFER_BYTES, 1)))
		return error_errno(error, "cannot read %s", path);
	input->at = input->end = input->buffer;
	input->source = decompressor_new(input->fd, path);
	if (!input_more(input, error))
		return false;
	if (input->ended || !decompressor_is_compressed(input->source))
		return true;
	input->unpacker = unpacker_start(input->source);
	return input->unpacker || error_errno(error, "cannot unpack %s", path);
}

void input_close(struct input *input)
{
	unpacker_stop(input->unpacker);
	decompressor_free(input->source);
	if (input->path && input->fd >= 0)
		close(input->fd);
	store_free(input->buffer);
	*input = (struct input){ 0 };
}
