/* Reads a trace of zones, and checks what must hold of any findings. */
#ifndef TESTS_FUZZ_ZONES_H
#define TESTS_FUZZ_ZONES_H

#include <assert.h>

#include "plugins/zones/read/read.h"

static inline void fuzz_zones_trace(const char *path)
{
	AUTO_ERROR struct error error = { 0 };
	AUTO_FINDINGS struct findings findings = { 0 };
	CLEANUP(trace_state_free) struct trace_state state = { 0 };
	if (!trace_read(path, &findings, &state, &error)) {
		assert(error.message);
		return;
	}
	VECTOR_EACH(name, findings.names) {
		const struct durations *zone = &name->zone;
		assert(zone->p50_ns <= zone->p90_ns && zone->p90_ns <= zone->p99_ns &&
		       zone->p99_ns <= zone->max_ns);
	}
	VECTOR_EACH(span, findings.events[TIMELINE_SPAN])
		assert(span->track < findings.tracks.count && span->duration_ns >= 0 &&
		       span->time_ns + span->duration_ns < TIMELINE_TIME_LIMIT);
	assert(findings.facts.left_out < TIMELINE_TIME_LIMIT);
}

#endif
