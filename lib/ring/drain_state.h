/* What drain.c and endings.c share. Lanes use drain.h. */
#ifndef LIB_RING_DRAIN_STATE_H
#define LIB_RING_DRAIN_STATE_H

#include "lib/ring/drain.h"

/* The supervisor's side of a slot. */
struct slot_reader {
	struct slot_reader *next;
	struct image_reader *image; /* NULL while the slot is not in use */
	uint32_t number, chunk;
	size_t bytes_read; /* of that chunk */
	uint64_t complete_until; /* every event up to this time has been read */
	uint32_t chunks_left; /* in this round: no more than a backlog can be older than it */
	bool wrote, busy; /* in this round */
};

struct image_reader {
	struct image_reader *prev, *next;
	struct slot_reader *readers;
	const struct ring_slot *founder;
	struct ring_pid pid;
	uint64_t began, watermark, last_read;
	uint32_t number, reader_count;
	bool forked, wrote;
	struct drain_end end;
};

struct drain {
	const struct segment *segment;
	struct drain_client client;
	struct slot_reader *readers; /* by slot */
	struct image_reader *images;
	uint32_t image_count;
	uint64_t pid_space, visibility, liveness_period, stuck_after;
	uint64_t now, previous, liveness_checked; /* when rounds began */
	uint64_t merged, last_activity;
	bool damaged;
};

static inline void raise_to(uint64_t *time, uint64_t later)
{
	if (later > *time)
		*time = later;
}

static inline void lower_to(uint64_t *time, uint64_t earlier)
{
	if (earlier < *time)
		*time = earlier;
}

static inline struct ring_slot *slot_of(const struct drain *drain, const struct slot_reader *reader)
{
	return &drain->segment->ring->slots[reader - drain->readers];
}

/* Two images have one pid. */
void endings_note_exec(struct image_reader *earlier, struct image_reader *later);
void endings_find(struct drain *drain, bool last);

#endif
