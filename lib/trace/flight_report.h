/* A flight recorder's account of the events that it kept and lost, as one line of JSON. */
#ifndef LIB_TRACE_FLIGHT_REPORT_H
#define LIB_TRACE_FLIGHT_REPORT_H

#include <stdint.h>

#include "lib/base/error.h"

/* Gives the report in its normal form, to be freed, or NULL. `path` and `line` are for the error.
 */
char *flight_report_parse(const char *json, size_t length, const char *path, size_t line,
			  struct error *error);
/* Both accept NULL for a trace with no report. */
uint64_t flight_report_lost_events(const char *report);
bool flight_report_adds_up(const char *report);

/* For an inconsistent_flight_report caveat. */
#define FLIGHT_REPORT_ADVICE \
	"the flight recorder's counts do not add up, so its losses are unknown; make it report " \
	"retained + overwritten = stored, and stored + dropped + oversized = observed"

#endif
