/* Progress and latency points, from <profrun/mark.h> and from programs built with coz.h. */
#include <string.h>

#include "plugins/causal/preload/runtime.h"
#include "profrun/mark.h"

enum coz_counter_type { COZ_THROUGHPUT = 1, COZ_BEGIN, COZ_END };

INJECT_EXPORT profrun_mark_hook profrun_mark_v1;
INJECT_EXPORT struct counter *_coz_get_counter(int type, const char *name);
INJECT_EXPORT void _coz_add_delays(void);
INJECT_EXPORT void _coz_pre_block(void);
INJECT_EXPORT void _coz_post_block(int skip_delays);

static INJECT_THREAD_LOCAL int64_t blocked_since_ns;

static struct point *point_named(const char *name, bool is_latency)
{
	if (!runtime_board)
		runtime_start();
	if (!runtime_board || !name)
		return NULL;
	uint64_t key = board_key(name, is_latency);
	for (size_t i = 0; i < BOARD_POINTS; i++) {
		struct point *point = &runtime_board->points[i];
		if (!board_claim(&point->key, key))
			continue;
		if (!point->named) {
			memcpy(point->name, name, strnlen(name, sizeof point->name - 1));
			point->is_latency = is_latency;
			point->named = true;
		}
		return point;
	}
	runtime_board->tally.refused_points = 1;
	return NULL;
}

/* The thread's own virtual time, in the bits where flight_sum keeps it. */
static uint64_t flight_clock(void)
{
	int64_t delay_ns = runtime_pacer.board ? runtime_pacer.local_ns : runtime_board->delay_ns;
	return (uint64_t)(clock_monotonic_ns() - delay_ns) << IN_FLIGHT_BITS;
}

void profrun_mark_v1(unsigned kind, const char *name, const void *heap, const void *block,
		     size_t size)
{
	bool is_latency = kind == PROFRUN_MARK_LATENCY_BEGIN || kind == PROFRUN_MARK_LATENCY_END;
	struct point *point =
		is_latency || kind == PROFRUN_MARK_PROGRESS ? point_named(name, is_latency) : NULL;
	if (!point)
		return;
	runtime_settle();
	if (kind == PROFRUN_MARK_LATENCY_BEGIN) {
		point->flight_sum += 1 - flight_clock();
		point->arrivals.count++;
		return;
	}
	if (kind == PROFRUN_MARK_LATENCY_END)
		point->flight_sum += flight_clock() - 1;
	point->visits.count++;
	runtime_settle(); /* stamps this visit, if the supervisor is waiting for it */
}

struct counter *_coz_get_counter(int type, const char *name)
{
	bool is_latency = type == COZ_BEGIN || type == COZ_END;
	struct point *point =
		is_latency || type == COZ_THROUGHPUT ? point_named(name, is_latency) : NULL;
	if (!point)
		return NULL;
	if (is_latency)
		point->polled = runtime_board->has_polled_points = true;
	return type == COZ_BEGIN ? &point->arrivals : &point->visits;
}

void _coz_add_delays(void)
{
	runtime_settle();
}

void _coz_pre_block(void)
{
	blocked_since_ns = runtime_before_block();
}

void _coz_post_block(int skip_delays)
{
	/* Coz declares it bool, which defines only the low byte. */
	runtime_after_block(blocked_since_ns, (skip_delays & 0xff) != 0);
	blocked_since_ns = 0;
}
