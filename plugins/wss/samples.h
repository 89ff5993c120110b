/* Reads what wss-sampler wrote: a JSON line for each window, and a last one of totals. */
#ifndef PLUGINS_WSS_SAMPLES_H
#define PLUGINS_WSS_SAMPLES_H

#include "lib/base/json.h"
#include "plugins/wss/summary.h"

/* Sums over some windows, in bytes: what was counted, and how far it may be wrong. */
struct sample_sums {
	double count, anonymous, file;
	double doubtful; /* anonymous pages that processes share, and that may have counted twice */
	double unseen; /* released before it could be read */
};

/* Only windows in the region are kept. */
struct samples {
	struct wss_sample *windows; /* of the full length */
	size_t window_count;
	int64_t windows_pass; /* that the last of them is in */
	double first_start_ns, last_length_ns;
	struct wss_sample *passes; /* each a whole pass through the region, shorter than a window */
	size_t pass_count;
	struct wss_sample largest; /* over these, and the windows that a pass's end cut short */
	struct sample_sums window_sums, pass_sums;
	int64_t last_pass, most_processes, transparent_huge_bytes, hugetlb_bytes, unwritten_bytes;
	json_object *totals; /* NULL if the sampler was killed */
};

bool samples_read(struct samples *samples, const char *path, struct error *error);
void samples_free(struct samples *samples);
#define AUTO_SAMPLES CLEANUP(samples_free)

#endif
