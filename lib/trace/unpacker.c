#include "lib/trace/unpacker.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

#include "lib/trace/store.h"

enum { PIECE_COUNT = 16 };

struct unpacker {
	pthread_t thread;
	sem_t filled, emptied;
	atomic_bool stopping;
	size_t taken; /* by the reader */
	struct unpacked pieces[PIECE_COUNT];

	/* The thread's own. */
	struct decompressor *source;
	struct error error;
};

static void await(sem_t *semaphore)
{
	while (sem_wait(semaphore) != 0 && errno == EINTR)
		continue;
}

static void fill(struct unpacker *unpacker, struct unpacked *piece)
{
	ssize_t got = decompressor_read(unpacker->source, piece->bytes, sizeof piece->bytes,
					&unpacker->error);
	piece->length = got > 0 ? (size_t)got : 0;
	piece->failure = unpacker->error.message;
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

struct unpacker *unpacker_start(struct decompressor *source)
{
	struct unpacker *unpacker = store_new(1, sizeof *unpacker);
	if (!unpacker)
		return NULL;
	unpacker->source = source;
	sem_init(&unpacker->filled, 0, 0);
	sem_init(&unpacker->emptied, 0, PIECE_COUNT);
	int cause = pthread_create(&unpacker->thread, NULL, run, unpacker);
	if (!cause)
		return unpacker;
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
	error_clear(&unpacker->error);
	store_free(unpacker);
}
