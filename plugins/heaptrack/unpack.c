#include "plugins/heaptrack/unpack.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <zlib.h>
#include <zstd.h>

#include "lib/base/file.h"

enum { CHUNK = 1 << 16 };

struct unpacker {
	const char *path, *scratch;
	int from, to;
	uint64_t written, limit;
	struct error *error;
};

static bool emit(struct unpacker *unpacker, const char *bytes, size_t length)
{
	unpacker->written += length;
	if (unpacker->written > unpacker->limit)
		return error_set(unpacker->error,
				 "%s: it unpacks to more than the limit of %" PRIu64 " bytes",
				 unpacker->path, unpacker->limit);
	return fd_write_all(unpacker->to, bytes, length) ||
	       error_errno(unpacker->error, "%s", unpacker->scratch);
}

static bool unpack_gzip(struct unpacker *unpacker)
{
	gzFile file = gzopen(unpacker->path, "rbe");
	if (!file)
		return error_errno(unpacker->error, "%s", unpacker->path);
	char plain[CHUNK];
	bool ok = true;
	int got;
	while (ok && (got = gzread(file, plain, sizeof plain)) != 0)
		ok = got > 0 ? emit(unpacker, plain, (size_t)got)
			     : error_set(unpacker->error, "%s", gzerror(file, &got));
	gzclose(file);
	return ok;
}

static bool unpack_zstd_chunk(struct unpacker *unpacker, ZSTD_DStream *stream, ZSTD_inBuffer *in)
{
	char plain[CHUNK];
	ZSTD_outBuffer out;
	do {
		out = (ZSTD_outBuffer){ plain, sizeof plain, 0 };
		size_t result = ZSTD_decompressStream(stream, &out, in);
		if (ZSTD_isError(result))
			return error_set(unpacker->error, "%s: %s", unpacker->path,
					 ZSTD_getErrorName(result));
		if (!emit(unpacker, plain, out.pos))
			return false;
	} while (in->pos < in->size || out.pos == out.size);
	return true;
}

static bool unpack_zstd(struct unpacker *unpacker)
{
	ZSTD_DStream *stream = ZSTD_createDStream();
	char packed[CHUNK];
	bool ok = stream || error_set(unpacker->error, "%s: out of memory", unpacker->path);
	for (ssize_t got; ok && (got = read(unpacker->from, packed, sizeof packed)) != 0;)
		ok = got > 0 ? unpack_zstd_chunk(unpacker, stream,
						 &(ZSTD_inBuffer){ packed, (size_t)got, 0 })
			     : error_errno(unpacker->error, "%s", unpacker->path);
	ZSTD_freeDStream(stream);
	return ok;
}

const char *heaptrack_unpack(const char *path, const char *scratch, uint64_t limit,
			     struct error *error)
{
	AUTO_CLOSE int from = open(path, O_RDONLY | O_CLOEXEC);
	char magic[4] = "";
	if (from < 0 || pread(from, magic, sizeof magic, 0) < 0)
		return path; /* the reader says what is wrong with it */
	bool gzip = memcmp(magic, "\x1f\x8b", 2) == 0;
	if (!gzip && memcmp(magic, "\x28\xb5\x2f\xfd", 4) != 0)
		return path;
	AUTO_CLOSE int to = open(scratch, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
	if (to < 0) {
		error_format_errno(error, "%s", scratch);
		return NULL;
	}
	struct unpacker unpacker = { path, scratch, from, to, 0, limit, error };
	return (gzip ? unpack_gzip(&unpacker) : unpack_zstd(&unpacker)) ? scratch : NULL;
}
