#include "plugins/memory/trace/unpacker.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <unistd.h>
#include <zstd.h>

#include "plugins/memory/analyser/store.h"

enum { PIECE_COUNT = 16 };

struct unpacker {
	pthread_t thread;
	sem_t filled, emptied;
	atomic_bool stopping;
	size_t taken; /* by the reader */
	struct unpacked pieces[PIECE_COUNT];

	/* The thread's own. */
	int fd;
	ZSTD_DStream *stream;
	ZSTD_inBuffer in;
	bool inside_frame;
	char packed[UNPACKED_BYTES];
};

static void await(sem_t *semaphore)
{
	while (sem_wait(semaphore) != 0 && errno == EINTR)
		continue;
}

static void fill(struct unpacker *unpacker, struct unpacked *piece)
{
	ZSTD_outBuffer out = { piece->bytes, sizeof piece->bytes };
	ZSTD_inBuffer *in = &unpacker->in;
	for (piece->length = 0;;) {
		size_t used = in->pos, left = ZSTD_decompressStream(unpacker->stream, &out, in);
		if (ZSTD_isError(left)) {
			piece->failure = ZSTD_getErrorName(left);
			return;
		}
		if (out.pos || in->pos != used)
			unpacker->inside_frame = left != 0;
		if ((piece->length = out.pos))
			return;
		if (in->pos < in->size)
			continue;
		ssize_t got =
			TEMP_FAILURE_RETRY(read(unpacker->fd, unpacker->packed, UNPACKED_BYTES));
		if (got <= 0) {
			piece->failure = got ? strerror(errno) : NULL;
			piece->cut = unpacker->inside_frame;
			return;
		}
		*in = (ZSTD_inBuffer){ unpacker->packed, (size_t)got };
	}
}

static void *run(void *argument)
{
	struct unpacker *unpacker = argument;
	bool more = true;
	for (size_t count = 0; more && !atomic_load(&unpacker->stopping); count++) {
		await(&unpacker->emptied);
		struct unpacked *piece = &unpacker->pieces[count % PIECE_COUNT];
		fill(unpacker, piece);
		more = piece->length > 0;
		sem_post(&unpacker->filled);
	}
	return NULL;
}

struct unpacker *unpacker_start(int fd, const void *first_bytes, size_t length)
{
	struct unpacker *unpacker = store_new(1, sizeof *unpacker);
	if (!unpacker)
		return NULL;
	unpacker->fd = fd;
	unpacker->in = (ZSTD_inBuffer){ memcpy(unpacker->packed, first_bytes, length), length };
	unpacker->stream = ZSTD_createDStream();
	sem_init(&unpacker->filled, 0, 0);
	sem_init(&unpacker->emptied, 0, PIECE_COUNT);
	int cause =
		unpacker->stream ? pthread_create(&unpacker->thread, NULL, run, unpacker) : ENOMEM;
	if (!cause)
		return unpacker;
	ZSTD_freeDStream(unpacker->stream);
	store_free(unpacker);
	errno = cause;
	return NULL;
}

const struct unpacked *unpacker_next(struct unpacker *unpacker)
{
	if (unpacker->taken)
		sem_post(&unpacker->emptied);
	await(&unpacker->filled);
	return &unpacker->pieces[unpacker->taken++ % PIECE_COUNT];
}

void unpacker_stop(struct unpacker *unpacker)
{
	if (!unpacker)
		return;
	atomic_store(&unpacker->stopping, true);
	sem_post(&unpacker->emptied);
	pthread_join(unpacker->thread, NULL);
	ZSTD_freeDStream(unpacker->stream);
	store_free(unpacker);
}
