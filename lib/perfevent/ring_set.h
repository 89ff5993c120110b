/* Events that follow a tree of processes, and their records in order of time.
 *
 * An event that children inherit can have a ring only if it is bound to a CPU. So each kind of
 * event is opened for each thread and CPU, and all events of one CPU share its ring. Not for
 * injected code. */
#ifndef LIB_PERFEVENT_RING_SET_H
#define LIB_PERFEVENT_RING_SET_H

#include <stdbool.h>

#include "lib/perfevent/ring.h"

/* This starts a sample, and ends any other record. */
struct record_identity {
	uint32_t pid, tid;
	uint64_t time; /* CLOCK_MONOTONIC */
};

static inline const struct record_identity *record_identity(const struct perf_event_header *record)
{
	if (record->type == PERF_RECORD_SAMPLE)
		return (const void *)(record + 1);
	return (const struct record_identity *)((const char *)record + record->size) - 1;
}

/* An event for a set. Add to its sample_type only what comes after the identity in a sample, and
 * not at all in other records: PERIOD, CALLCHAIN, RAW, REGS_USER or STACK_USER. */
struct perf_event_attr ring_set_attr(uint32_t type, uint64_t config);

struct ring_set_request {
	const struct perf_event_attr *kinds; /* a kind is known by its index here */
	size_t kind_count;
	const int *threads; /* those that have ended are passed over */
	size_t thread_count;
	size_t wanted_bytes, least_bytes; /* of each ring */
};

/* Starts zeroed. */
struct ring_set {
	struct cpu_ring *rings;
	struct opened_event *events;
	size_t ring_count, event_count;
	size_t ring_bytes;
	struct pollfd *watched;
	struct cpu_ring *current; /* holds the record that was last given */
};

/* 0, or minus an errno: ENOBUFS if the limit on locked memory refuses even the least rings. */
int ring_set_open(struct ring_set *set, const struct ring_set_request *request);
void ring_set_close(struct ring_set *set);

/* Until a ring is a quarter full, `wake_fd` (which may be -1) is readable, or the time is up. */
void ring_set_wait(struct ring_set *set, int wake_fd, int64_t timeout_ns);
/* The oldest record of all, valid until the next call; or NULL. */
const struct perf_event_header *ring_set_next(struct ring_set *set);

/* In every thread, present and future. */
void ring_set_enable(struct ring_set *set, size_t kind, bool enabled);
/* For good; a disabled event still costs a little. Not kind 0, which holds the rings. */
void ring_set_remove(struct ring_set *set, size_t kind);
/* The records of this kind that found their ring full. -1 before Linux 6.0, where only
 * PERF_RECORD_LOST counts them, all kinds together. Ask before the kind is removed. */
int64_t ring_set_lost(const struct ring_set *set, size_t kind);

#endif
