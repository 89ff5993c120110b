#include "core/process/output.h"

#include <inttypes.h>
#include <string.h>
#include <zlib.h>

#include "lib/base/file.h"

enum { LAST_LINES = 10, LAST_BYTES = 2000 };

void output_add(struct output *output, const char *bytes, size_t length)
{
	output->size += length;
	output->checksum = (uint32_t)crc32_z(output->checksum, (const Bytef *)bytes, length);

	size_t room = OUTPUT_HALF_LIMIT - output->head.length;
	size_t to_head = length < room ? length : room;
	text_add_bytes(&output->head, bytes, to_head);

	struct text *tail = &output->tail;
	text_add_bytes(tail, bytes + to_head, length - to_head);
	if (tail->length > 4 * (size_t)OUTPUT_HALF_LIMIT) {
		memmove(tail->data, tail->data + tail->length - OUTPUT_HALF_LIMIT,
			OUTPUT_HALF_LIMIT);
		text_truncate(tail, OUTPUT_HALF_LIMIT);
	}
}

void output_free(struct output *output)
{
	text_free(&output->head);
	text_free(&output->tail);
	*output = (struct output){ 0 };
}

bool output_is_capped(const struct output *output)
{
	return output->size > 2 * (uint64_t)OUTPUT_HALF_LIMIT;
}

static struct text kept_text(const struct output *output)
{
	struct text kept = { 0 };
	size_t tail_length = output->tail.length;
	text_add_bytes(&kept, output->head.data, output->head.length);
	if (output_is_capped(output)) {
		tail_length = OUTPUT_HALF_LIMIT;
		text_addf(&kept, "\n[profrun: %" PRIu64 " bytes left out]\n",
			  output->size - 2 * (uint64_t)OUTPUT_HALF_LIMIT);
	}
	text_add_bytes(&kept, text_string(&output->tail) + output->tail.length - tail_length,
		       tail_length);
	return kept;
}

bool output_store(const struct output *output, const char *path, struct error *error)
{
	AUTO_TEXT struct text kept = kept_text(output);
	return file_write(path, kept.data, kept.length, error);
}

char *output_last_lines(const struct output *output)
{
	AUTO_TEXT struct text kept = kept_text(output);
	size_t end = kept.length;
	while (end && (kept.data[end - 1] == '\n' || kept.data[end - 1] == '\r'))
		end--;
	size_t start = end;
	for (int lines = 1; start && end - start < LAST_BYTES; start--)
		if (kept.data[start - 1] == '\n' && lines++ == LAST_LINES)
			break;
	return utf8_repair(kept.data + start, end - start);
}
