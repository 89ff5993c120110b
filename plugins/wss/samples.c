#include "plugins/wss/samples.h"

#include <math.h>

#include "lib/base/lines.h"

enum { LINE_LIMIT = 4096 };

static void raise_to(int64_t *most, const json_object *window, const char *key)
{
	int64_t value = json_get_int(window, key, 0);
	*most = value > *most ? value : *most;
}

static struct wss_sample sample_of(const json_object *window)
{
	double anonymous = json_get_number(window, "anon_bytes");
	double file = json_get_number(window, "file_bytes");
	return (struct wss_sample){ json_get_number(window, "end_ns"),
				    { [WSS_DATA] = anonymous + file,
				      [WSS_INSN] = json_get_number(window, "code_bytes"),
				      [WSS_ANON] = anonymous,
				      [WSS_FILE] = file,
				      [WSS_RSS] = json_get_number(window, "rss_bytes") },
				    .room = (double)json_get_int(window, "possibly_unseen_bytes",
								 0) };
}

static void add_to_sums(struct sample_sums *sums, const json_object *window)
{
	sums->count++;
	sums->anonymous += (double)json_get_int(window, "anon_bytes", 0);
	sums->file += (double)json_get_int(window, "file_bytes", 0);
	sums->doubtful += (double)json_get_int(window, "doubtful_anon_bytes", 0);
	sums->unseen += (double)json_get_int(window, "unseen_bytes", 0);
}

static void forget_windows(struct samples *samples)
{
	samples_free(samples);
	*samples = (struct samples){ .largest = wss_sample_unknown() };
}

/* Half of a gap goes to the window on each side. */
static void share_gap(struct samples *samples, struct wss_sample *next, double length_ns)
{
	double start_ns = next->time - length_ns;
	if (!samples->window_count) {
		samples->first_start_ns = start_ns;
	} else if (samples->windows_pass == samples->last_pass) {
		struct wss_sample *last = &samples->windows[samples->window_count - 1];
		next->gaps = fmax(0, start_ns - last->time) / length_ns / 2;
		last->gaps += next->gaps;
	}
	samples->windows_pass = samples->last_pass;
	samples->last_length_ns = length_ns;
}

/* Where the region ended is known only if there was one pass. Less than a window is no gap. */
static void add_last_gap(struct samples *samples)
{
	if (!samples->window_count || json_get_int(samples->totals, "passes", 0) > 1)
		return;
	struct wss_sample *last = &samples->windows[samples->window_count - 1];
	double end_ns = samples->first_start_ns + json_get_number(samples->totals, "region_ns");
	last->gaps += fmax(0, (end_ns - last->time) / samples->last_length_ns - 1);
}

static void add_window(struct samples *samples, const json_object *window)
{
	int64_t pass = json_get_int(window, "pass", 0);
	if (pass && !samples->last_pass)
		forget_windows(samples); /* they were set-up */
	samples->last_pass = pass;

	struct wss_sample sample = sample_of(window);
	wss_sample_raise(&samples->largest, &sample);
	raise_to(&samples->most_processes, window, "processes");
	raise_to(&samples->transparent_huge_bytes, window, "thp_bytes");
	raise_to(&samples->hugetlb_bytes, window, "hugetlb_bytes");
	raise_to(&samples->unwritten_bytes, window, "unwritten_bytes");
	const char *extent = json_get_string(window, "extent");
	if (str_equal(extent, "pass")) {
		*ARRAY_ADD(samples->passes, samples->pass_count) = sample;
		add_to_sums(&samples->pass_sums, window);
	} else if (str_equal(extent, "window")) {
		share_gap(samples, &sample, json_get_number(window, "length_ns"));
		*ARRAY_ADD(samples->windows, samples->window_count) = sample;
		add_to_sums(&samples->window_sums, window);
	}
}

bool samples_read(struct samples *samples, const char *path, struct error *error)
{
	forget_windows(samples);
	AUTO_LINES struct lines lines = { 0 };
	if (!lines_open(&lines, path, LINE_LIMIT, error))
		return false;
	while (!samples->totals && lines_next(&lines, error) && !lines.cut) {
		AUTO_JSON json_object *line =
			json_parse(lines.line, lines.length, path, lines.number, error);
		if (!line)
			return false;
		if (json_get(line, "extent")) {
			add_window(samples, line);
			continue;
		}
		if (json_get_int(line, "passes", 0) && !samples->last_pass)
			forget_windows(samples);
		samples->totals = STEAL(line);
		add_last_gap(samples);
	}
	return !error->message;
}

void samples_free(struct samples *samples)
{
	free(samples->windows);
	free(samples->passes);
	json_object_put(samples->totals);
}
