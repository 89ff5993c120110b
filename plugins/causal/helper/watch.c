#include "plugins/causal/helper/watch.h"

#include <string.h>

#include "lib/base/text.h"

#define STAMP_LOOK_NS (2 * NS_PER_MS)
#define LONGEST_IN_FLIGHT_LOOK_NS NS_PER_MS

/* The core stops a server 20 ms after its load. */
#define LOAD_LOOK_NS (5 * NS_PER_MS)

static bool is_going(const struct watch *watch)
{
	return !watch->child->ended &&
	       load_window_phase(watch->load, clock_monotonic_ns()) != LOAD_OVER;
}

bool watch_for(struct watch *watch, int64_t ns)
{
	int64_t end = clock_monotonic_ns() + ns;
	for (int64_t left = ns; left > 0 && is_going(watch); left = end - clock_monotonic_ns()) {
		if (!watch->board->has_polled_points) {
			supervise_wait(watch->child, watch->load->times && left > LOAD_LOOK_NS
							     ? LOAD_LOOK_NS
							     : left);
			continue;
		}
		/* At random times, so as not to keep step with the requests. */
		size_t pause = random_below(watch->random, LONGEST_IN_FLIGHT_LOOK_NS);
		if (supervise_wait(watch->child, (int64_t)pause))
			break;
		for (size_t i = 0; i < BOARD_POINTS; i++)
			watch->in_flight_sums[i] +=
				(double)board_in_flight(&watch->board->points[i]);
		watch->looks++;
	}
	return is_going(watch);
}

bool watch_visit(struct watch *watch, uint32_t point, uint64_t least_visits, struct moment *moment)
{
	struct stamp *stamp = &watch->board->stamp;
	uint64_t next = watch->board->points[point].visits.count + 1;
	stamp->point = point;
	stamp->visits = next > least_visits ? next : least_visits;
	stamp->state = STAMP_WANTED;
	while (stamp->state != STAMP_WRITTEN)
		if (!watch_for(watch, STAMP_LOOK_NS))
			return false;
	*moment = stamp->moment;
	stamp->state = STAMP_IDLE;
	return true;
}

void watch_restart_looks(struct watch *watch)
{
	memset(watch->in_flight_sums, 0, sizeof watch->in_flight_sums);
	watch->looks = 0;
}

char *watch_point_name(const struct watch *watch, size_t point)
{
	AUTO_FREE char *raw = xstrndup(watch->board->points[point].name, BOARD_NAME_SIZE);
	return str_printable(raw[strspn(raw, " ")] ? raw : "unnamed");
}

/* All the virtual time that requests have spent in flight, in the upper bits. */
static uint64_t flight_area(const struct moment *moment, size_t point)
{
	uint64_t flight_sum = moment->points[point].flight_sum;
	int64_t in_flight = (int64_t)(flight_sum << (64 - IN_FLIGHT_BITS)) >> (64 - IN_FLIGHT_BITS);
	uint64_t now = (uint64_t)(moment->real_ns - moment->delay_ns) << IN_FLIGHT_BITS;
	return flight_sum - (uint64_t)in_flight + (uint64_t)in_flight * now;
}

static double time_in_flight(const struct watch *watch, const struct moment *start,
			     const struct moment *end, size_t point)
{
	if (!watch->board->points[point].polled)
		return (double)((int64_t)(flight_area(end, point) - flight_area(start, point)) >>
				IN_FLIGHT_BITS);
	double mean = watch->looks > 0 ? watch->in_flight_sums[point] / watch->looks : 0;
	return mean * (double)(end->real_ns - start->real_ns) -
	       (double)(end->points[point].delay_in_flight_ns -
			start->points[point].delay_in_flight_ns);
}

void watch_add_readings(const struct watch *watch, const struct moment *start,
			const struct moment *end, struct causal_profile *profile)
{
	double duration = profile->experiments[profile->experiment_count - 1].duration_ns;
	for (size_t i = 0; i < BOARD_POINTS && watch->board->points[i].named; i++) {
		bool is_latency = watch->board->points[i].is_latency;
		AUTO_FREE char *name = watch_point_name(watch, i);
		struct causal_reading reading = {
			.point = causal_profile_point(profile, name, is_latency),
			.visits = (double)(end->points[i].visits - start->points[i].visits),
			.arrivals = (double)(end->points[i].arrivals - start->points[i].arrivals),
		};
		if (is_latency && duration != 0)
			reading.in_flight = time_in_flight(watch, start, end, i) / duration;
		causal_profile_add_reading(profile, reading);
	}
}
