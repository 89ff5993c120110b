/* The supervisor's side of the ring: makes it, and chooses and measures its clock. */
#ifndef LIB_RING_SEGMENT_H
#define LIB_RING_SEGMENT_H

#include "lib/base/error.h"
#include "lib/ring/ring.h"

struct clock_pair {
	uint64_t ticks;
	int64_t ns;
};

struct segment {
	struct ring *ring;
	struct ring_chunk *overflow;
	struct ring_settings settings;
	int id; /* for the variable that ring_connect reads */
	struct clock_pair created; /* on CLOCK_MONOTONIC */
	uint64_t ns_per_tick_q32; /* after segment_calibrate */
};

/* `use_tsc` asks for the time-stamp counter, if that is reliable. The lane's bytes start zeroed.
 * The kernel removes the memory when the last process has let go. */
bool segment_create(struct segment *segment, struct ring_settings settings, struct error *error);
/* Waits, if need be, until the clock has run long enough to be measured. */
void segment_calibrate(struct segment *segment);
uint64_t segment_ticks(const struct segment *segment, int64_t duration_ns);
/* Sleeps that long, or until a writer calls ring_wait. */
void segment_sleep(const struct segment *segment, int64_t ns);
/* Sets a word in the lane's bytes, and wakes the writer that is in ring_wait_while for it. */
void segment_answer(_Atomic uint32_t *word, uint32_t value);
void segment_wake_writers(const struct segment *segment);
/* From now on, the processes that are left run untraced. */
void segment_close(const struct segment *segment);

#endif
