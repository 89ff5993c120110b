/* The board: memory that the supervisor shares with every profiled process.
 *
 * A line is sped up by s, virtually, by delaying every other thread by s times the sampling period
 * whenever a sample falls on it. `delay_ns` sums those delays, so real time minus `delay_ns` is the
 * time that the faster program would have taken. There is one sum for the whole process tree.
 *
 * The runtime knows no DWARF. It asks the supervisor once about each code address (a site): which
 * location it belongs to, and how to find its caller. So a sample takes no lock and calls no
 * unwinder. Nothing here is a lock either: any process may be killed at any instruction. */
#ifndef PLUGINS_CAUSAL_BOARD_H
#define PLUGINS_CAUSAL_BOARD_H

#include <linux/futex.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/base/clock.h"

#define BOARD_VARIABLE "PROFRUN_CAUSAL_BOARD"
#define OWN_CACHE_LINE _Alignas(64)

enum {
	BOARD_MODULES = 512,
	BOARD_ANONYMOUS_MODULES = 64, /* the last of them */
	BOARD_SITES = 1 << 16,
	BOARD_LOCATIONS = 1 << 14,
	BOARD_POINTS = 32,
	BOARD_QUESTIONS = 64,
	BOARD_ENDPOINTS = 1 << 13,
	BOARD_PATH_SIZE = 1024,
	BOARD_NAME_SIZE = 512,
	NO_LOCATION = 0,
	WHOLE_SPEEDUP = 10000,
	SITE_OFFSET_BITS = 48,
	IN_FLIGHT_BITS = 20,
};

enum step_base { STEP_UNKNOWN, STEP_OUTERMOST, STEP_FROM_SP, STEP_FROM_FP };

/* From a frame to its caller's. The caller's stack pointer is `base` plus `frame_size`, and the
 * saved registers are at offsets from that. An offset of 0 means "still in its register". */
struct step {
	int32_t base, frame_size, return_address_at, frame_pointer_at;
};

struct site {
	_Atomic uint64_t key; /* 1 + the module's number, then the offset in its file */
	_Atomic uint32_t answered;
	uint32_t location;
	struct step step;
};

struct module {
	_Atomic uint64_t key;
	_Atomic bool named;
	/* Where some process last saw it mapped. */
	int32_t pid;
	uint64_t start, end, inode;
	/* From where offset 0 would be mapped to the process's entry point. It agrees with the
	 * file's own entry point only for the executable. */
	uint64_t entry_distance;
	char path[BOARD_PATH_SIZE]; /* empty for anonymous memory, whose offsets count from `start`
				     */
};

/* What stays true from one execution to the next. */
struct site_cache {
	struct module modules[BOARD_MODULES];
	struct site sites[BOARD_SITES];
};

/* Programs built with coz.h add to `count` themselves. */
struct counter {
	OWN_CACHE_LINE _Atomic size_t count;
	size_t unused_backoff;
};

struct point {
	_Atomic uint64_t key;
	_Atomic bool named;
	bool is_latency;
	char name[BOARD_NAME_SIZE];
	struct counter arrivals, visits; /* a latency point is visited when a request leaves */
	/* From marks: the virtual times of departures minus those of arrivals, above the number in
	 * flight. One word, so that the two always agree. */
	_Atomic uint64_t flight_sum;
	/* For coz.h, whose requests cannot be timed: each delay times the number then in flight. */
	_Atomic bool polled;
	_Atomic int64_t delay_in_flight_ns;
};

struct point_state {
	uint64_t arrivals, visits, flight_sum;
	int64_t delay_in_flight_ns;
};

struct moment {
	int64_t real_ns, delay_ns, queued_ns;
	uint64_t selected_samples, counted_samples;
	struct point_state points[BOARD_POINTS];
};

enum stamp_state { STAMP_IDLE, STAMP_WANTED, STAMP_WRITING, STAMP_WRITTEN };

/* Experiments begin and end at a visit: the first thread to see it come notes the moment. */
struct stamp {
	OWN_CACHE_LINE _Atomic uint32_t state;
	uint32_t point;
	uint64_t visits;
	struct moment moment;
};

/* What the caveats are made from. Samples count sampling periods. */
struct tally {
	OWN_CACHE_LINE _Atomic int64_t samples;
	_Atomic int64_t counted_samples; /* all but those that fell inside the runtime */
	_Atomic int64_t unplaced_samples; /* their stacks could not be followed */
	_Atomic int64_t processes, timer_threads, refused_points;
	_Atomic int64_t handovers; /* waits that a profiled thread ended */
	_Atomic int64_t running_ns, queued_ns, unexplained_ns;
};

struct board {
	int64_t period_ns;
	bool timer_only;
	uint64_t outside_pipes[3]; /* the inodes of the supervisor's standard streams */
	_Atomic bool closed, has_polled_points;
	_Atomic uint32_t selected, speedup; /* a location, and parts of WHOLE_SPEEDUP */
	_Atomic bool is_placebo; /* the selected line's thread pauses too, so nothing is sped up */

	OWN_CACHE_LINE _Atomic int64_t delay_ns;
	_Atomic int64_t forgiven_ns; /* delays up to here belong to earlier experiments */
	_Atomic int64_t dither_due_ns;

	struct stamp stamp;
	struct tally tally;
	struct point points[BOARD_POINTS];
	_Atomic uint64_t samples[BOARD_LOCATIONS];

	_Atomic uint32_t endpoints[BOARD_ENDPOINTS]; /* profiled processes and their sockets */
	_Atomic int64_t addressed_ns; /* when one of them last connected or sent a datagram */
	_Atomic int64_t signalled_ns; /* when one of them last sent a signal */

	_Atomic uint32_t questions_asked, questions[BOARD_QUESTIONS]; /* 1 + the number of a site */
	struct site_cache site_cache;
};

static inline void board_wait(_Atomic uint32_t *word, uint32_t while_equal_to, int64_t timeout_ns)
{
	struct timespec timeout = clock_timespec(timeout_ns);
	syscall(SYS_futex, word, FUTEX_WAIT, while_equal_to, &timeout, NULL, 0);
}

static inline void board_wake(_Atomic uint32_t *word)
{
	syscall(SYS_futex, word, FUTEX_WAKE, INT32_MAX, NULL, NULL, 0);
}

static inline int64_t board_in_flight(const struct point *point)
{
	size_t departures = point->visits.count;
	return (int64_t)(point->arrivals.count - departures);
}

static inline void board_note_moment(const struct board *board, struct moment *moment)
{
	moment->real_ns = clock_monotonic_ns();
	moment->delay_ns = board->delay_ns;
	moment->queued_ns = board->tally.queued_ns;
	moment->selected_samples = board->samples[board->selected % BOARD_LOCATIONS];
	moment->counted_samples = (uint64_t)board->tally.counted_samples;
	for (size_t i = 0; i < BOARD_POINTS && board->points[i].key; i++) {
		const struct point *point = &board->points[i];
		moment->points[i] =
			(struct point_state){ point->arrivals.count, point->visits.count,
					      point->flight_sum, point->delay_in_flight_ns };
	}
}

/* FNV-1a, never 0. */
static inline uint64_t board_key(const char *text, uint64_t salt)
{
	uint64_t hash = UINT64_C(0xcbf29ce484222325) ^ salt * UINT64_C(0x9e3779b97f4a7c15);
	for (; *text; text++)
		hash = (hash ^ (unsigned char)*text) * UINT64_C(0x100000001b3);
	return hash ? hash : 1;
}

/* Whether the slot is, or has now become, that of this key. */
static inline bool board_claim(_Atomic uint64_t *slot, uint64_t key)
{
	uint64_t found = *slot;
	if (!found && atomic_compare_exchange_strong(slot, &found, key))
		return true;
	return found == key;
}

#endif
