/* The shared memory between the supervisor and the traced processes. It is a System V segment,
 * which a process attaches by its number and so holds without a descriptor.
 *
 * A writer fills a chain of chunks. The supervisor follows the chain, reads the last chunk as it
 * grows, and frees the others. No lock is held across a write, so a process may die anywhere. */
#ifndef PLUGINS_MEMORY_RING_H
#define PLUGINS_MEMORY_RING_H

#include <linux/futex.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>
#include <time.h>

#define RING_VARIABLE "PROFRUN_MEMORY_RING"
#define RING_MAGIC UINT64_C(0x31676e6972667270) /* change it with the layout */

enum {
	RING_CHUNK_WORDS = 2040,
	RING_BACKLOG = 256, /* chunks that one writer may be ahead of the supervisor */
	RING_SPARE_CHUNKS = 1024, /* beyond one for each writer */
	RING_LAUNCHES = 256,
	RING_PATH = 512,
	RING_MAX_DEPTH = 1024,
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

enum ring_slot_state { RING_FREE, RING_CLAIMED, RING_READY };

/* With a pid namespace, the number alone does not name a process. */
struct ring_pid {
	uint64_t space, number;
};

enum ring_image_flag { RING_FORKED = 1 << 0, RING_OWN_ALLOCATOR = 1 << 1, RING_SANITIZED = 1 << 2 };

struct ring_image {
	struct ring_pid pid;
	uint64_t began;
	uint32_t flags;
	char program[RING_PATH];
};

/* It belongs to one process image until that ends, and passes from thread to thread. */
struct ring_writer {
	_Alignas(64) _Atomic uint32_t state;
	uint32_t founder; /* the slot of the image's first writer, which alone fills in `image` */
	uint32_t first_chunk;
	_Atomic uint32_t chunks_drained;
	pthread_mutex_t thread; /* robust: the kernel marks it when the thread has gone */
	struct ring_image image;
};

/* A program that is being started, and so should soon appear as an image. */
struct ring_launch {
	_Atomic uint32_t state;
	uint32_t failed; /* takes back the launch with the same pid and time */
	struct ring_pid pid;
	uint64_t time;
	char program[RING_PATH];
};

enum ring_counter {
	RING_VERIFIED_STACKS,
	RING_MISMATCHED_STACKS,
	RING_MISSED_CALLS,
	RING_UNTRACED_THREADS,
	RING_COUNTERS
};

struct ring_settings {
	uint32_t writers, max_depth;
	bool verify, portable, use_tsc;
};

struct ring {
	uint64_t magic;
	struct ring_settings settings;
	pthread_mutex_t supervisor; /* robust */
	_Atomic uint32_t closed;
	_Atomic uint32_t writers_used; /* no slot from here on was ever claimed */
	_Atomic uint32_t round, waiting; /* writers wait on the first, and then set the second */
	_Atomic uint32_t launches_posted;
	_Alignas(64) _Atomic uint64_t counters[RING_COUNTERS];
	struct ring_launch launches[RING_LAUNCHES];
	struct ring_writer writers[]; /* then the chunks, then their owners */
};

static inline uint32_t ring_chunk_count(const struct ring_settings *settings)
{
	return settings->writers + RING_SPARE_CHUNKS;
}

/* Both sides keep their own copy of the settings, out of reach of a wild write. */
static inline struct ring_chunk *ring_chunk(struct ring *ring, const struct ring_settings *settings,
					    uint32_t number)
{
	return (struct ring_chunk *)&ring->writers[settings->writers] + (number - 1);
}

/* For each chunk, from 0: its writer's slot plus 1, or 0 while it is free. */
static inline _Atomic uint32_t *ring_owners(struct ring *ring, const struct ring_settings *settings)
{
	return (_Atomic uint32_t *)ring_chunk(ring, settings, ring_chunk_count(settings) + 1);
}

static inline size_t ring_size(const struct ring_settings *settings)
{
	return sizeof(struct ring) + settings->writers * sizeof(struct ring_writer) +
	       ring_chunk_count(settings) * (sizeof(struct ring_chunk) + sizeof(uint32_t));
}

static inline void ring_hold(pthread_mutex_t *mutex)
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
	return __atomic_load_n(&mutex->__data.__lock, __ATOMIC_ACQUIRE) & FUTEX_OWNER_DIED;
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
