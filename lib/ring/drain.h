/* Reads the ring in rounds, and tells a lane what the workload's images and writers did.
 *
 * A writer's records come in their own order. To merge several by time, a lane needs to know up to
 * when it has them all: the drain finds that from the writers' busy flags, so an idle or dead
 * thread holds nothing back. Nothing in the ring is trusted, since the workload can write to it. */
#ifndef LIB_RING_DRAIN_H
#define LIB_RING_DRAIN_H

#include "lib/ring/segment.h"

enum drain_ending { DRAIN_RUNNING, DRAIN_EXITED, DRAIN_REPLACED, DRAIN_LEFT_RUNNING };

struct drain_end {
	enum drain_ending ending; /* a process that was killed has exited */
	/* The latest time at which it is known to have lived, apart from its events. It is exact if
	 * it called ring_note_leaving, and else up to a round early. */
	uint64_t time;
	bool threaded; /* known to have started a thread, even one that wrote nothing */
};

/* Images are numbered from 0 in the order of their starts, and writers from 0 within an image.
 * Times are in ticks. The last two functions may be NULL. */
struct drain_client {
	void *context;
	void (*start)(void *context, uint32_t process, const struct ring_image *image);
	/* Whole records, in memory that the workload can still write to. */
	void (*records)(void *context, uint32_t process, uint32_t writer, const uint64_t *words,
			size_t count);
	/* The last call for that image. */
	void (*end)(void *context, uint32_t process, const struct drain_end *end);
	/* Every event of that image up to the time has been given. */
	void (*watermark)(void *context, uint32_t process, uint64_t time);
	/* The same for every image and every end, but for an image that is stopped in an event. */
	void (*merge)(void *context, uint64_t time);
};

/* The segment must have been calibrated. */
struct drain *drain_new(const struct segment *segment, struct drain_client client);
/* Passes on all that has been written so far, and gives its size in bytes. */
size_t drain_round(struct drain *drain);
/* Runs rounds until the watermarks have passed the present, but for those of busy images. */
void drain_catch_up(struct drain *drain);
/* Whether a thread of that image was in the middle of an event in the last round. */
bool drain_is_busy(const struct drain *drain, uint32_t process);
/* Whether that image has called ring_note_leaving, or has ended. */
bool drain_is_leaving(const struct drain *drain, uint32_t process);
/* The image that a slot belongs to. False if there is none, as before the next round. */
bool drain_process_of(const struct drain *drain, uint32_t slot, uint32_t *process);
/* How long to sleep after a round of that many bytes, given the pause before it. */
int64_t drain_pause_ns(size_t bytes, int64_t last_pause_ns);
/* The last round, which ends every image. False if the workload wrote over the ring. */
bool drain_finish(struct drain *drain);
void drain_free(struct drain *drain);

#endif
