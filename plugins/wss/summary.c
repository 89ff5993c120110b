#include "plugins/wss/summary.h"

#include <math.h>

#include "lib/base/file.h"

#define NOTABLE_SHARE 0.05
enum { NOTABLE_BYTES = 64 << 10, POINT_LIMIT = 2000 };

static const char *const names[WSS_QUANTITIES] = { "data", "insn", "anon", "file", "rss" };

bool wss_is_notable(double error, double figure)
{
	return error > NOTABLE_BYTES && error > NOTABLE_SHARE * figure;
}

struct wss_sample wss_sample_unknown(void)
{
	struct wss_sample sample = { 0 };
	for (size_t i = 0; i < WSS_QUANTITIES; i++)
		sample.bytes[i] = NAN;
	return sample;
}

void wss_sample_raise(struct wss_sample *sample, const struct wss_sample *other)
{
	double most =
		fmax(sample->bytes[WSS_ANON] + sample->room, other->bytes[WSS_ANON] + other->room);
	for (size_t i = 0; i < WSS_QUANTITIES; i++)
		sample->bytes[i] = fmax(sample->bytes[i], other->bytes[i]);
	sample->room = fmax(0, most - sample->bytes[WSS_ANON]);
}

struct wss_summary wss_summary_new(const char *time_unit, double window)
{
	return (struct wss_summary){ .time_unit = time_unit,
				     .window = window,
				     .footprint = wss_sample_unknown(),
				     .cut_short = wss_sample_unknown() };
}

void wss_summary_free(struct wss_summary *summary)
{
	free(summary->samples);
	pairs_free(&summary->method);
}

struct weighted {
	double value, weight;
};

static int by_value(const void *left, const void *right)
{
	const struct weighted *a = left, *b = right;
	return (a->value > b->value) - (a->value < b->value);
}

static double median_of(const struct weighted *sorted, size_t count, long double whole)
{
	size_t i = 0;
	long double below = sorted[0].weight;
	while (i + 1 < count && below < whole / 2)
		below += sorted[++i].weight;
	bool is_between = i + 1 < count && below == whole / 2;
	return (sorted[i].value + sorted[i + is_between].value) / 2;
}

/* Large windows are followed by long gaps, so each is weighted by the time that it stands for. Sums
 * of whole pages stay exact in a long double, so the last digit is right too. */
struct wss_statistics wss_summary_describe(const struct wss_summary *summary,
					   enum wss_quantity quantity)
{
	size_t count = summary->count;
	if (isnan(summary->samples[0].bytes[quantity]))
		return (struct wss_statistics){ NAN, NAN, NAN, NAN };
	AUTO_FREE struct weighted *windows = xcalloc(count, sizeof *windows);
	long double whole = 0, total = 0, sum = 0, squares = 0;
	for (size_t i = 0; i < count; i++) {
		const struct wss_sample *sample = &summary->samples[i];
		windows[i] = (struct weighted){ sample->bytes[quantity], 1 + sample->gaps };
		whole += windows[i].weight;
	}
	qsort(windows, count, sizeof *windows, by_value);
	double median = median_of(windows, count, whole);
	for (size_t i = 0; i < count; i++) {
		long double distance = windows[i].value - median, weight = windows[i].weight;
		total += weight * windows[i].value;
		sum += weight * distance;
		squares += weight * distance * distance;
	}
	return (struct wss_statistics){
		.mean = (double)total / (double)whole,
		.median = median,
		.stddev = (double)(sqrtl(fmaxl(squares * whole - sum * sum, 0)) / whole),
		.peak = fmax(windows[count - 1].value, summary->cut_short.bytes[quantity]),
	};
}

/* `most` is the value if all the room for unread data was used. */
static void add_metric(profrun_job *job, enum wss_quantity quantity, const char *suffix,
		       double value, double most, uint32_t flags)
{
	AUTO_FREE char *name = xasprintf("wss_%s_%s", names[quantity], suffix);
	bool may_be_more = wss_is_notable(most - value, value) && !(flags & PROFRUN_PARTIAL);
	bool is_bound = flags & PROFRUN_UPPER_BOUND;
	job->metric(job, name, may_be_more && is_bound ? most : value, "bytes", flags);
	if (may_be_more && !is_bound)
		job->interval(job, name, value, most);
}

static struct wss_sample at_most(struct wss_sample sample)
{
	sample.bytes[WSS_ANON] += sample.room;
	sample.bytes[WSS_DATA] += sample.room;
	return sample;
}

static struct wss_statistics describe_at_most(const struct wss_summary *summary,
					      enum wss_quantity quantity)
{
	AUTO_FREE struct wss_sample *samples = xcalloc(summary->count, sizeof *samples);
	for (size_t i = 0; i < summary->count; i++)
		samples[i] = at_most(summary->samples[i]);
	struct wss_summary raised = { samples, summary->count,
				      .cut_short = at_most(summary->cut_short) };
	return wss_summary_describe(&raised, quantity);
}

static void publish_metrics(profrun_job *job, const struct wss_summary *summary)
{
	/* Only the native method tells anonymous memory apart, and only it can miss any. */
	bool has_room = !isnan(summary->samples[0].bytes[WSS_ANON]);
	for (enum wss_quantity quantity = 0; quantity < WSS_RSS; quantity++) {
		struct wss_statistics figures = wss_summary_describe(summary, quantity);
		struct wss_statistics most =
			has_room ? describe_at_most(summary, quantity) : figures;
		uint32_t flags = PROFRUN_LOWER | summary->window_flags[quantity];
		add_metric(job, quantity, "mean_bytes", figures.mean, most.mean, flags);
		add_metric(job, quantity, "median_bytes", figures.median, most.median, flags);
		add_metric(job, quantity, "stddev", summary->count > 1 ? figures.stddev : NAN, NAN,
			   PROFRUN_NEUTRAL);
		add_metric(job, quantity, "peak_bytes", figures.peak, most.peak, flags);
		add_metric(job, quantity, "footprint_bytes", summary->footprint.bytes[quantity],
			   at_most(summary->footprint).bytes[quantity],
			   PROFRUN_LOWER | summary->footprint_flags[quantity]);
	}
	job->metric(job, "rss_median_bytes", wss_summary_describe(summary, WSS_RSS).median, "bytes",
		    PROFRUN_LOWER);
	if (str_equal(summary->time_unit, "instructions"))
		job->metric(job, "window_instructions", summary->window, "count", PROFRUN_NEUTRAL);
	else
		job->metric(job, "window_ns",
			    summary->window * (str_equal(summary->time_unit, "ms") ? 1e6 : 1), "ns",
			    PROFRUN_NEUTRAL);
	job->metric(job, "windows", (double)summary->count, "count", PROFRUN_NEUTRAL);
}

/* In a long run a point is the mean of several samples, and its interval their range. */
static void publish_curve(profrun_job *job, profrun_set *series, const struct wss_summary *summary,
			  enum wss_quantity quantity)
{
	size_t per_point = (summary->count + POINT_LIMIT - 1) / POINT_LIMIT;
	for (size_t i = 0; i < summary->count;) {
		double sum = 0, low = NAN, high = NAN;
		size_t taken = 0;
		for (; taken < per_point && i < summary->count; taken++) {
			double value = summary->samples[i++].bytes[quantity];
			sum += value;
			low = fmin(low, value);
			high = fmax(high, value);
		}
		if (!isnan(sum))
			job->point(series, names[quantity], summary->samples[i - 1].time,
				   sum / (double)taken, taken > 1 ? low : NAN,
				   taken > 1 ? high : NAN);
	}
}

/* Under valgrind the resident set is not the program's, so the unprofiled peak stands in. */
static void publish_series(profrun_job *job, const struct wss_summary *summary)
{
	profrun_set *series = job->series(job, "working_set", summary->time_unit, "bytes");
	for (enum wss_quantity quantity = 0; quantity < WSS_QUANTITIES; quantity++)
		publish_curve(job, series, summary, quantity);
	const char *plain_peak = job->fact(job, "plain.max_rss_bytes");
	if (!plain_peak || !isnan(summary->samples[0].bytes[WSS_RSS]))
		return;
	const double ends[] = { summary->samples[0].time,
				summary->samples[summary->count - 1].time };
	for (size_t i = 0; i < COUNT_OF(ends); i++)
		job->point(series, "peak rss", ends[i], strtod(plain_peak, NULL), NAN, NAN);
}

void wss_summary_publish(profrun_job *job, const struct wss_summary *summary)
{
	publish_metrics(job, summary);
	publish_series(job, summary);
	static const struct profrun_column columns[] = { { "setting" }, { "value" }, { NULL } };
	profrun_set *table = job->table(job, "method", columns);
	for (size_t i = 0; i < summary->method.count; i++) {
		const struct pair *pair = &summary->method.items[i];
		job->row(table, (struct profrun_cell[]){ { pair->name }, { pair->value } }, 2);
	}
	static const char *const headlines[] = { "wss_data_median_bytes", "wss_data_peak_bytes",
						 "wss_data_footprint_bytes",
						 "wss_insn_median_bytes", "method" };
	for (size_t i = 0; i < COUNT_OF(headlines); i++)
		job->headline(job, headlines[i]);
}

/* With the fewest decimals that read back as the same number, and at least one, as in Python. */
static void add_figure(struct text *line, enum wss_quantity quantity, const char *suffix,
		       double value)
{
	text_addf(line, "%swss_%s_%s=", line->length ? " " : "", names[quantity], suffix);
	size_t start = line->length;
	int decimals = 0;
	do {
		text_truncate(line, start);
		text_addf(line, "%.*f", ++decimals, value);
	} while (strtod(line->data + start, NULL) != value && decimals < 30);
}

enum profrun_state wss_summary_write_dfatool(profrun_job *job, const struct wss_summary *summary)
{
	AUTO_TEXT struct text line = { 0 };
	for (enum wss_quantity quantity = WSS_DATA; quantity <= WSS_INSN; quantity++) {
		struct wss_statistics figures = wss_summary_describe(summary, quantity);
		add_figure(&line, quantity, "mean_bytes", figures.mean);
		add_figure(&line, quantity, "median_bytes", figures.median);
		add_figure(&line, quantity, "stddev", figures.stddev);
	}
	text_add(&line, "\n");
	AUTO_ERROR struct error error = { 0 };
	if (file_write(job->path(job, WSS_REPORT), line.data, line.length, &error))
		return PROFRUN_OK;
	job->caveat(job, "not_stored", "%s; check that the disk has room", error.message);
	return PROFRUN_TOOL_FAILED;
}
