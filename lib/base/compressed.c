#include "lib/base/compressed.h"

#include <endian.h>
#include <errno.h>
#include <string.h>
#include <zlib.h>
#include <zstd.h>

enum format { UNKNOWN, PLAIN, GZIP, ZSTD };
enum { GZIP_MAGIC = 0x8b1f, GZIP_WINDOW = MAX_WBITS + 16 };

struct decompressor {
	int fd;
	const char *path;
	enum format format;
	z_stream gzip;
	ZSTD_DStream *zstd;
	bool inside_frame; /* of zstd, or a member of gzip */
	ZSTD_inBuffer in; /* what has been read into `buffer`, whatever the format */
	char buffer[128 << 10];
};

struct decompressor *decompressor_new(int fd, const char *path)
{
	struct decompressor *input = xcalloc(1, sizeof *input);
	input->fd = fd;
	input->path = path;
	input->in.src = input->buffer;
	return input;
}

static ssize_t read_file(const struct decompressor *input, char *bytes, size_t capacity,
			 struct error *error)
{
	ssize_t got = TEMP_FAILURE_RETRY(read(input->fd, bytes, capacity));
	if (got < 0)
		error_format_errno(error, "cannot read %s", input->path);
	return got;
}

static bool find_format(struct decompressor *input, struct error *error)
{
	uint32_t magic;
	for (ssize_t got = 1; got && input->in.size < sizeof magic; input->in.size += (size_t)got)
		if ((got = read_file(input, input->buffer + input->in.size,
				     sizeof magic - input->in.size, error)) < 0)
			return false;
	memcpy(&magic, input->buffer, sizeof magic);
	magic = le32toh(magic);
	if ((uint16_t)magic == GZIP_MAGIC)
		input->format = inflateInit2(&input->gzip, GZIP_WINDOW) == Z_OK ? GZIP : UNKNOWN;
	else if (magic == ZSTD_MAGICNUMBER ||
		 (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START)
		input->format = (input->zstd = ZSTD_createDStream()) ? ZSTD : UNKNOWN;
	else
		input->format = PLAIN;
	return input->format != UNKNOWN || error_set(error, "%s: out of memory", input->path);
}

/* These three move what they can from input->in to `out`, and give the cause if they fail. */
static const char *step_plain(struct decompressor *input, ZSTD_outBuffer *out)
{
	while (input->in.pos < input->in.size && out->pos < out->size)
		((char *)out->dst)[out->pos++] = input->buffer[input->in.pos++];
	return NULL;
}

static const char *step_gzip(struct decompressor *input, ZSTD_outBuffer *out)
{
	z_stream *stream = &input->gzip;
	stream->next_in = (Bytef *)input->buffer + input->in.pos;
	stream->avail_in = (uInt)(input->in.size - input->in.pos);
	stream->next_out = out->dst;
	stream->avail_out = (uInt)out->size;
	int status = inflate(stream, Z_NO_FLUSH);
	input->in.pos = input->in.size - stream->avail_in;
	out->pos = out->size - stream->avail_out;
	if (status == Z_STREAM_END)
		status = inflateReset(stream); /* another member may follow */
	input->inside_frame = stream->total_in > 0;
	if (status == Z_OK || status == Z_BUF_ERROR)
		return NULL;
	return stream->msg ? stream->msg : zError(status);
}

static const char *step_zstd(struct decompressor *input, ZSTD_outBuffer *out)
{
	size_t used = input->in.pos, left = ZSTD_decompressStream(input->zstd, out, &input->in);
	if (out->pos || input->in.pos != used)
		input->inside_frame = left != 0;
	return ZSTD_isError(left) ? ZSTD_getErrorName(left) : NULL;
}

ssize_t decompressor_read(struct decompressor *input, char *bytes, size_t capacity,
			  struct error *error)
{
	if (input->format == UNKNOWN && !find_format(input, error))
		return -1;
	for (ZSTD_outBuffer out = { bytes, capacity, 0 };;) {
		const char *failure = input->format == GZIP   ? step_gzip(input, &out)
				      : input->format == ZSTD ? step_zstd(input, &out)
							      : step_plain(input, &out);
		if (failure) {
			error_format(error, "%s: cannot unpack it: %s", input->path, failure);
			return -1;
		}
		if (out.pos)
			return (ssize_t)out.pos;
		if (input->in.pos < input->in.size)
			continue;
		if (input->format == PLAIN)
			return read_file(input, bytes, capacity, error);
		ssize_t got = read_file(input, input->buffer, sizeof input->buffer, error);
		if (got <= 0)
			return got;
		input->in = (ZSTD_inBuffer){ input->buffer, (size_t)got, 0 };
	}
}

bool decompressor_is_compressed(const struct decompressor *input)
{
	return input->format == GZIP || input->format == ZSTD;
}

bool decompressor_is_cut(const struct decompressor *input)
{
	return input->inside_frame;
}

void decompressor_free(struct decompressor *input)
{
	if (!input)
		return;
	if (input->format == GZIP)
		inflateEnd(&input->gzip);
	ZSTD_freeDStream(input->zstd);
	free(input);
}

static ssize_t read_source(void *source, char *bytes, size_t capacity, struct error *error)
{
	return decompressor_read(source, bytes, capacity, error);
}

static void free_source(void *source)
{
	decompressor_free(source);
}

bool lines_open_compressed(struct lines *lines, const char *path, size_t limit, struct error *error)
{
	if (!lines_open(lines, path, limit, error))
		return false;
	lines->source = decompressor_new(lines->fd, path);
	lines->read = read_source;
	lines->free_source = free_source;
	return true;
}

static ssize_t write_gzip(void *file, const char *bytes, size_t length)
{
	return (ssize_t)gzfwrite(bytes, 1, length, file);
}

static int close_gzip(void *file)
{
	return gzclose(file) == Z_OK ? 0 : EOF;
}

FILE *compressed_create(const char *path, struct error *error)
{
	gzFile packed = gzopen(path, "wb5e");
	const cookie_io_functions_t calls = { .write = write_gzip, .close = close_gzip };
	FILE *file = packed ? fopencookie(packed, "w", calls) : NULL;
	if (!file) {
		error_format_errno(error, "cannot write %s", path);
		gzclose(packed);
	}
	return file;
}
