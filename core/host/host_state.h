/* What else the host was doing during the timed executions. What it does not expose is NaN here,
 * and absent from the record. */
#ifndef CORE_HOST_HOST_STATE_H
#define CORE_HOST_HOST_STATE_H

#include "core/record/record.h"

enum { PRESSURE_COUNT = 3 };

struct host_state {
	int64_t unix_ns, monotonic_ns;
	double load, cpu_count, frequency_hz;
	char governor[32], energy_preference[32];
	/* These only ever grow. */
	double total_ticks, busy_ticks, steal_ticks;
	double pressure_us[PRESSURE_COUNT];
	double swapped_in_pages, swapped_out_pages;
	double quota_throttled_us, thermal_throttles;
};

/* `root` is "" but in tests. The frequency and the governor are those of `cpu`. */
void host_state_read(const char *root, int cpu, struct host_state *state);
/* An item of `host_state_windows`. `own_cpu_ns` is what profrun and its commands used in it.
 * With no reading at the `end`, it ends now, and has no figure that needs two. */
struct host_window host_state_window(const struct host_state *start, const struct host_state *end,
				     double own_cpu_ns);
/* Adds as caveats what the window shows. */
void host_state_add_caveats(struct caveat_list *caveats, const struct host_window *window);

#endif
