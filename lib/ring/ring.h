/* The shared memory through which a workload's threads send timed records to a lane's supervisor.
 * The workload's side is writer.h, and the supervisor's is segment.h and drain.h.
 *
 * Each thread that writes has a slot, and fills a chain of chunks. The supervisor follows the
 * chain, reads the last chunk as it grows, and frees the others. No lock is held across a write, so
 * a process may die anywhere and lose nothing that it had finished.
 *
 * The memory is System V's, which a process attaches by number and so holds without a descriptor.
 * It counts against the workload's own limits, so the first segment has only one window of chunks.
 * The others are in a second segment, and a process maps each when it first needs it. */
#ifndef LIB_RING_RING_H
#define LIB_RING_RING_H

#include <linux/futex.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>
#include <time.h>

#define RING_MAGIC UINT64_C(0x32676e6972667270) /* change it with the layout */

enum {
	RING_CHUNK_WORDS = 2040,
	RING_BACKLOG = 256, /* chunks that one writer may be ahead of the supervisor */
	RING_SPARE_CHUNKS = 1024, /* beyond one for each writer */
	RING_MAX_WRITERS = 65536,
	RING_WINDOW_CHUNKS = 64,
	RING_PATH = 512,
	RING_BUSY = 1
};

struct ring_chunk {
	/* The writer's own addresses of `words` and of the end of its whole records. RING_BUSY is
	 * added from before it reads the clock until that event is written. */
	_Atomic uint64_t end;
	uint64_t start;
	uint64_t last_time; /* of its events; written before `next` */
	_Atomic uint32_t next; /* chunks are numbered from 1 */
	_Alignas(64) uint64_t words[RING_CHUNK_WORDS];
};

#define RING_WINDOW_BYTES (RING_WINDOW_CHUNKS * sizeof(struct ring_chunk))

enum ring_slot_state { RING_FREE, RING_CLAIMED, RING_READY };

/* With a pid namespace, the number alone does not name a process. */
struct ring_pid {
	uint64_t space, number;
};

enum { RING_FORKED = 1 << 0, RING_FIRST_LANE_FLAG = 1 << 1 };

/* One program in one process: a fork or an exec begins another image. This fills the first words
 * of the image's first chunk. */
struct ring_image {
	struct ring_pid pid;
	uint64_t began;
	uint64_t family; /* the same for an image and all that were forked from it */
	uint32_t flags;
	uint32_t fork_number; /* the lane's name for the fork that made it, or 0 */
	char program[RING_PATH];
};

enum ring_leaving {
	RING_LEAVING_BY_EXEC = 1 << 0,
	RING_LEAVING_THREADED = 1 << 1,
	RING_LEAVING_BITS = 2
};

/* It belongs to one image until that ends, and passes from thread to thread. */
struct ring_slot {
	_Alignas(64) _Atomic uint32_t state;
	uint32_t founder; /* the image's first slot */
	uint32_t first_chunk;
	_Atomic uint32_t chunks_drained;
	/* The founder's: 0, or the time at which the image began to exit or exec, above the bits of
	 * ring_leaving. */
	_Atomic uint64_t leaving;
	pthread_mutex_t thread; /* robust: the kernel marks it when the thread has gone */
};

struct ring_settings {
	uint32_t writers;
	uint32_t lane_bytes; /* a multiple of 64 */
	bool use_tsc;
};

struct ring {
	uint64_t magic;
	struct ring_settings settings;
	int overflow_id; /* of the second segment */
	pthread_mutex_t supervisor; /* robust */
	_Atomic uint32_t closed;
	_Atomic uint32_t writers_used; /* no slot from here on was ever claimed */
	_Atomic uint32_t round, waiting; /* writers wait on the first, and then set the second */
	_Atomic uint32_t wanted; /* writers set it to wake the supervisor, which waits on it */
	_Atomic uint32_t untraced_threads; /* those that found no slot, or no memory */
	/* Then the lane's own bytes, the first window of chunks, and the owners of all chunks. */
	struct ring_slot slots[];
};

static inline uint32_t ring_window_count(const struct ring_settings *settings)
{
	return (settings->writers + RING_SPARE_CHUNKS - 1) / RING_WINDOW_CHUNKS + 1;
}

static inline uint32_t ring_chunk_count(const struct ring_settings *settings)
{
	return ring_window_count(settings) * RING_WINDOW_CHUNKS;
}

/* Both sides keep their own copy of the settings, out of reach of a wild write. */
static inline void *ring_lane_bytes(struct ring *ring, const struct ring_settings *settings)
{
	return &ring->slots[settings->writers];
}

static inline struct ring_chunk *ring_first_window(struct ring *ring,
						   const struct ring_settings *settings)
{
	return (struct ring_chunk *)((char *)ring_lane_bytes(ring, settings) +
				     settings->lane_bytes);
}

/* For each chunk, from 0: its writer's slot plus 1, or 0 while it is free. */
static inline _Atomic uint32_t *ring_owners(struct ring *ring, const struct ring_settings *settings)
{
	return (_Atomic uint32_t *)(ring_first_window(ring, settings) + RING_WINDOW_CHUNKS);
}

static inline size_t ring_size(const struct ring_settings *settings)
{
	return sizeof(struct ring) + settings->writers * sizeof(struct ring_slot) +
	       settings->lane_bytes + RING_WINDOW_BYTES +
	       ring_chunk_count(settings) * sizeof(uint32_t);
}

static inline void ring_lock_for_life(pthread_mutex_t *mutex)
{
	pthread_mutexattr_t attributes;
	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
	pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
	pthread_mutex_init(mutex, &attributes);
	pthread_mutex_lock(mutex);
}

static inline bool ring_holder_died(const pthread_mutex_t *mutex)
{
#ifdef __GLIBC__
	const int *word = &mutex->__data.__lock;
#else
	const int *word = (const int *)mutex + 1; /* musl's */
#endif
	return __atomic_load_n(word, __ATOMIC_ACQUIRE) & FUTEX_OWNER_DIED;
}

/* 0 if it cannot be told. */
static inline uint64_t ring_pid_space(void)
{
	struct stat status;
	return stat("/proc/self/ns/pid", &status) == 0 ? status.st_ino : 0;
}

/* Reads the clock after every earlier instruction has finished. */
static inline uint64_t ring_now(const struct ring_settings *settings)
{
#ifdef __x86_64__
	if (settings->use_tsc) {
		__builtin_ia32_lfence();
		return __builtin_ia32_rdtsc();
	}
#endif
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

#endif
