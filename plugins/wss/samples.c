#include "plugins/wss/samples.h"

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
				      [WSS_RSS] = json_get_number(window, "rss_bytes") } };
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
	}
	return !error->message;
}

void samples_free(struct samples *samples)
{
	free(samples->windows);
	free(samples->passes);
	json_object_put(samples->totals);
}
