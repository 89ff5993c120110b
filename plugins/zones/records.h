/* What the zones lane's recorder, in the workload, sends to its supervisor through lib/ring.
 *
 * A name is numbered once for all processes, in a table in the ring's shared memory. A mark is then
 * one word: its tag, its name's number, and the ticks since the thread's last mark. The recorder
 * only writes marks down. The supervisor pairs them, so one that was written is never lost. */
#ifndef PLUGINS_ZONES_RECORDS_H
#define PLUGINS_ZONES_RECORDS_H

#include <stdatomic.h>
#include <stdint.h>

#include "lib/ring/launch_board.h"

#define RING_VARIABLE "PROFRUN_ZONES_RING"

enum record_tag {
	RECORD_BEGIN,
	RECORD_END,
	RECORD_FRAME,
	RECORD_COUNTER, /* then the value */
	RECORD_CLOCK, /* then the time, where the ticks since the last mark do not fit */
	RECORD_THREAD, /* then a thread_record; the writer's earlier thread has ended */
	RECORD_PAUSE /* the recorder itself held the thread up for so many ticks */
};

enum {
	RECORD_TAG_BITS = 3,
	RECORD_NAME_BITS = 15,
	RECORD_TICKS_SHIFT = RECORD_TAG_BITS + RECORD_NAME_BITS,
	NAME_SLOTS = 1 << RECORD_NAME_BITS,
	NAME_OTHER = 0, /* the number of every name past the limits */
	NAME_LIMIT = 10000,
	NAME_BYTES_LIMIT = 2 << 20 /* of all names together */
};

struct thread_record {
	uint32_t tid;
	uint32_t inherited; /* zones that were open when it forked, and that are its parent's */
	char name[16];
};

/* A name's number is its slot in an open-addressed table. Nothing is ever removed. */
struct shared_names {
	_Alignas(64) _Atomic uint32_t count, bytes_used, has_refused;
	char first_refused[64];
	_Atomic uint32_t slots[NAME_SLOTS]; /* 0, or 1 more than a place in `bytes` */
	_Atomic uint32_t missed[NAME_SLOTS]; /* marks that could not be written */
	char bytes[NAME_BYTES_LIMIT];
};

/* The lane's own bytes of the ring. */
struct zones_shared {
	struct shared_names names;
	struct launch_board launches;
};

static inline uint64_t record_word(enum record_tag tag, uint32_t name, uint64_t ticks)
{
	return ticks << RECORD_TICKS_SHIFT | name << RECORD_TAG_BITS | tag;
}

static inline enum record_tag record_tag(uint64_t word)
{
	return word & ((1 << RECORD_TAG_BITS) - 1);
}

static inline uint32_t record_name(uint64_t word)
{
	return word >> RECORD_TAG_BITS & (NAME_SLOTS - 1);
}

static inline uint64_t record_ticks(uint64_t word)
{
	return word >> RECORD_TICKS_SHIFT;
}

#endif
