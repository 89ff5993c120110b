/* The one summariser: a region's windows, from any source, become the lane's results. */
#ifndef PLUGINS_WSS_SUMMARY_H
#define PLUGINS_WSS_SUMMARY_H

#include <profrun/lane.h>

#include "lib/base/list.h"

#define WSS_REPORT "report"

/* Anonymous and file pages are the two parts of data. */
enum wss_quantity { WSS_DATA, WSS_INSN, WSS_ANON, WSS_FILE, WSS_RSS, WSS_QUANTITIES };

/* Bytes, or NaN for what the source does not measure. */
struct wss_sample {
	double time;
	double bytes[WSS_QUANTITIES];
	double gaps; /* the unmeasured time that it also stands for, in windows */
	double room; /* data that may have come and gone unread */
};

struct wss_summary {
	struct wss_sample *samples;
	size_t count;
	const char *time_unit;
	double window; /* in that unit */
	struct wss_sample footprint;
	struct wss_sample cut_short; /* the most in any unfinished window: it counts for the peak */
	/* PROFRUN_UPPER_BOUND or PROFRUN_PARTIAL, for the figures over windows and the footprint */
	uint32_t window_flags[WSS_QUANTITIES], footprint_flags[WSS_QUANTITIES];
	struct pairs method; /* how it was measured, for people */
};

struct wss_statistics {
	double mean, median, stddev, peak; /* the deviation is the population's */
};

/* An error below both 5% and 64 KiB leaves a figure unmarked. */
bool wss_is_notable(double error, double figure);

struct wss_sample wss_sample_unknown(void);
/* Raises each of its quantities to the other's. */
void wss_sample_raise(struct wss_sample *sample, const struct wss_sample *other);

struct wss_summary wss_summary_new(const char *time_unit, double window);
void wss_summary_free(struct wss_summary *summary);
#define AUTO_WSS_SUMMARY CLEANUP(wss_summary_free)

/* These need at least one sample. */
struct wss_statistics wss_summary_describe(const struct wss_summary *summary,
					   enum wss_quantity quantity);
void wss_summary_publish(profrun_job *job, const struct wss_summary *summary);
/* Writes the report artifact. */
enum profrun_state wss_summary_write_dfatool(profrun_job *job, const struct wss_summary *summary);

#endif
