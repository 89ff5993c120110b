#include "core/view/report/blocks.h"

#include <errno.h>
#include <string.h>

void blocks_put_bytes(struct blocks *blocks, const void *bytes, size_t length)
{
	if (!blocks->write_errno && fwrite(bytes, 1, length, blocks->out) != length)
		blocks->write_errno = errno;
}

void blocks_put(struct blocks *blocks, const char *text)
{
	blocks_put_bytes(blocks, text, strlen(text));
}

static int64_t open_block(struct blocks *blocks, const char *type, const char *kind)
{
	AUTO_FREE char *tag =
		xasprintf("<script type=\"application/%s\" class=\"%s\" id=\"block-%zu\">", type,
			  kind, blocks->count);
	blocks_put(blocks, tag);
	return (int64_t)blocks->count++;
}

int64_t blocks_open_json(struct blocks *blocks, const char *kind)
{
	return open_block(blocks, "json", kind);
}

/* JSON has '<' only inside strings, and without one nothing can end the block. */
void blocks_put_json_text(struct blocks *blocks, const char *text, size_t length)
{
	const char *end = text + length;
	for (const char *next; (next = memchr(text, '<', (size_t)(end - text))); text = next + 1) {
		blocks_put_bytes(blocks, text, (size_t)(next - text));
		blocks_put(blocks, "\\u003c");
	}
	blocks_put_bytes(blocks, text, (size_t)(end - text));
}

void blocks_close(struct blocks *blocks)
{
	blocks_put(blocks, "</script>\n");
}

int64_t blocks_put_json(struct blocks *blocks, const char *kind, json_object *value)
{
	int64_t block = blocks_open_json(blocks, kind);
	const char *text = json_line(value);
	blocks_put_json_text(blocks, text, strlen(text));
	blocks_close(blocks);
	return block;
}

bool blocks_have_room(const struct blocks *blocks, size_t bytes, struct error *error)
{
	return bytes <= PACKED_BYTE_LIMIT - blocks->packed_bytes ||
	       error_set(
		       error,
		       "a page holds 128 MiB of profiles and timelines. Make one for this workload "
		       "alone with `profrun report RUN -w NAME -o FILE`, or use `profrun export`");
}

/* Without padding, which browsers do not need. */
static void put_base64(struct blocks *blocks, const unsigned char *bytes, size_t length)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	char text[4096];
	size_t used = 0;
	for (size_t bit = 0; bit < 8 * length; bit += 6) {
		size_t at = bit / 8;
		unsigned pair = (unsigned)bytes[at] << 8 | (at + 1 < length ? bytes[at + 1] : 0);
		text[used++] = digits[pair >> (10 - bit % 8) & 63];
		if (used == sizeof text) {
			blocks_put_bytes(blocks, text, used);
			used = 0;
		}
	}
	blocks_put_bytes(blocks, text, used);
}

bool blocks_put_packed(struct blocks *blocks, const struct text *gzip, json_object *entry,
		       struct error *error)
{
	if (!blocks_have_room(blocks, gzip->length, error))
		return false;
	blocks->packed_bytes += gzip->length;
	json_set_int(entry, "block", open_block(blocks, "gzip", "packed"));
	put_base64(blocks, (const unsigned char *)gzip->data, gzip->length);
	blocks_close(blocks);
	return true;
}
