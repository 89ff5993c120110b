#include "plugins/heaptrack/unpack.h"

#include <errno.h>
#include <string.h>
#include <zlib.h>
#include <zstd.h>

struct unpacker {
	const struct lines *lines;
	gzFile gzip;
	ZSTD_DStream *zstd;
	ZSTD_inBuffer in;
	char packed[1 << 16];
};

static ssize_t fail(const struct unpacker *unpacker, const char *cause, struct error *error)
{
	error_format(error, "%s: %s", unpacker->lines->path, cause);
	return -1;
}

static ssize_t read_gzip(void *source, char *bytes, size_t capacity, struct error *error)
{
	struct unpacker *unpacker = source;
	if (!unpacker->gzip)
		return fail(unpacker, "it cannot be opened for unpacking", error);
	int got = gzread(unpacker->gzip, bytes, (unsigned)capacity), code;
	if (got < 0)
		error_format(error, "%s", gzerror(unpacker->gzip, &code)); /* with the path */
	return got;
}

static ssize_t read_zstd(void *source, char *bytes, size_t capacity, struct error *error)
{
	struct unpacker *unpacker = source;
	if (!unpacker->zstd)
		return fail(unpacker, "out of memory", error);
	for (ZSTD_outBuffer out = { bytes, capacity, 0 };;) {
		size_t result = ZSTD_decompressStream(unpacker->zstd, &out, &unpacker->in);
		if (ZSTD_isError(result))
			return fail(unpacker, ZSTD_getErrorName(result), error);
		if (out.pos)
			return (ssize_t)out.pos;
		if (unpacker->in.pos < unpacker->in.size)
			continue;
		ssize_t got = TEMP_FAILURE_RETRY(
			read(unpacker->lines->fd, unpacker->packed, sizeof unpacker->packed));
		if (got <= 0)
			return got ? fail(unpacker, strerror(errno), error) : 0;
		unpacker->in = (ZSTD_inBuffer){ unpacker->packed, (size_t)got, 0 };
	}
}

struct unpacker *unpacker_attach(struct lines *lines)
{
	char magic[4];
	if (pread(lines->fd, magic, sizeof magic, 0) != sizeof magic)
		return NULL;
	bool is_gzip = memcmp(magic, "\x1f\x8b", 2) == 0;
	if (!is_gzip && memcmp(magic, "\x28\xb5\x2f\xfd", 4) != 0)
		return NULL;
	struct unpacker *unpacker = xcalloc(1, sizeof *unpacker);
	unpacker->lines = lines;
	if (is_gzip)
		unpacker->gzip = gzopen(lines->path, "rbe");
	else
		unpacker->zstd = ZSTD_createDStream();
	lines->read = is_gzip ? read_gzip : read_zstd;
	lines->source = unpacker;
	return unpacker;
}

void unpacker_free(struct unpacker *unpacker)
{
	if (!unpacker)
		return;
	if (unpacker->gzip)
		gzclose(unpacker->gzip);
	ZSTD_freeDStream(unpacker->zstd);
	free(unpacker);
}
