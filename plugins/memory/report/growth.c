/* Finds the sites whose live bytes keep growing, which is how a leak that stays reachable shows.
 *
 * The first fifth of the run is left out as warm-up, and the rest is cut into four parts. A site
 * grows if its median rises from each part to the next by a fair share of its whole rise. One that
 * fills a cache and stops, or jumps once, or goes up and down, does not. */
#include "lib/base/clock.h"
#include "lib/base/units.h"
#include "lib/heap/evidence.h"
#include "plugins/memory/report/results.h"

enum { PARTS = 4, LEAST_CHECKPOINTS = 3 * PARTS, LEAST_RISE_BYTES = 16 << 10, ROW_LIMIT = 100 };

/* The checkpoints that are judged: `length` in each part. */
struct growth_window {
	const struct checkpoint *first;
	size_t length;
};

struct growing_pool {
	uint32_t pool;
	uint64_t from_bytes, to_bytes;
};

static uint64_t trace_time_of(profrun_job *job, const struct findings *findings, const char *fact,
			      uint64_t otherwise)
{
	const char *text = job->fact(job, fact);
	return text ? larger(strtoull(text, NULL, 10), findings->origin_ns) - findings->origin_ns
		    : otherwise;
}

/* Under a load, the run is that load. */
static struct growth_window find_window(profrun_job *job, const struct findings *findings)
{
	uint64_t begin = trace_time_of(job, findings, "load_begin_ns", findings->start_ns);
	uint64_t end = larger(begin, trace_time_of(job, findings, "load_end_ns", findings->end_ns));
	struct growth_window window = { 0 };
	size_t count = 0;
	VECTOR_EACH(checkpoint, findings->checkpoints)
		if (checkpoint->time_ns >= begin + (end - begin) / 5 &&
		    checkpoint->time_ns <= end && !count++)
			window.first = checkpoint;
	if (count >= LEAST_CHECKPOINTS) {
		window.first += count % PARTS;
		window.length = count / PARTS;
	}
	return window;
}

static int compare_bytes(const void *first, const void *second)
{
	return order_of(*(const uint64_t *)first, *(const uint64_t *)second);
}

/* Sorts each part of the values. */
static bool grows(uint64_t *values, size_t length, struct growing_pool *found)
{
	uint64_t medians[PARTS];
	for (size_t i = 0; i < PARTS; i++) {
		qsort(values + i * length, length, sizeof *values, compare_bytes);
		medians[i] = values[i * length + length / 2];
	}
	found->from_bytes = medians[0];
	found->to_bytes = medians[PARTS - 1];
	if (found->to_bytes < add_saturating(found->from_bytes, LEAST_RISE_BYTES))
		return false;
	for (size_t i = 1; i < PARTS; i++)
		if (medians[i] < medians[i - 1] + (found->to_bytes - found->from_bytes) / 10)
			return false;
	return true;
}

static int compare_rises(const void *first, const void *second)
{
	const struct growing_pool *a = first, *b = second;
	return order_of(b->to_bytes - b->from_bytes, a->to_bytes - a->from_bytes)
		       ?: order_of(a->pool, b->pool);
}

/* To be freed. The fastest is first. */
static struct growing_pool *find_growing(const struct findings *findings,
					 struct growth_window window, size_t *count)
{
	size_t points = PARTS * window.length;
	AUTO_FREE uint64_t *values = xcalloc(findings->pools.count + 1, points * sizeof *values);
	for (size_t i = 0; i < points; i++) {
		for (uint32_t n = 0; n < window.first[i].entry_count; n++) {
			const struct checkpoint_entry *entry =
				&findings->checkpoint_entries
					 .items[window.first[i].first_entry + n];
			values[findings->sites.items[entry->site].pool * points + i] +=
				entry->live_bytes;
		}
	}
	/* Chance alone makes a few samples' worth of difference. */
	uint64_t least_rise = 4 * findings->sample_bytes;
	struct growing_pool *growing = NULL;
	for (struct growing_pool found = { 0 }; found.pool < findings->pools.count; found.pool++)
		if (grows(values + found.pool * points, window.length, &found) &&
		    found.to_bytes - found.from_bytes >= least_rise)
			*ARRAY_ADD(growing, *count) = found;
	if (growing)
		qsort(growing, *count, sizeof *growing, compare_rises);
	return growing;
}

void results_write_growth(const struct results *results)
{
	static const struct profrun_column columns[] = { { "site" },
							 { "growth_per_second", "bytes",
							   PROFRUN_LOWER },
							 { "from_bytes", "bytes" },
							 { "to_bytes", "bytes" },
							 { NULL } };
	profrun_job *job = results->job;
	const struct findings *findings = results->findings;
	struct growth_window window = find_window(job, findings);
	if (!window.length || results_known_columns(findings) <= HEAP_PEAK)
		return;
	size_t count = 0;
	AUTO_FREE struct growing_pool *growing = find_growing(findings, window, &count);
	double seconds = (double)(window.first[(PARTS - 1) * window.length].time_ns -
				  window.first->time_ns) /
			 NS_PER_S;
	/* A program that runs to its end mostly grows because it is building its result. */
	bool is_server = job->fact(job, "stopped") || job->fact(job, "load");
	profrun_set *table = count ? job->table(job, "growth", columns) : NULL;
	for (size_t i = 0; i < smaller(count, ROW_LIMIT); i++) {
		const char *name =
			findings_text(findings, findings->pools.items[growing[i].pool].name);
		double rate = (double)(growing[i].to_bytes - growing[i].from_bytes) / seconds;
		const struct profrun_cell cells[] = { { .text = name },
						      { .number = rate },
						      { .whole = growing[i].from_bytes },
						      { .whole = growing[i].to_bytes } };
		job->row(table, cells, COUNT_OF(cells));
		if (i == 0 && is_server) {
			job->finding(job, "the live bytes of `%s` keep growing, by %s a second",
				     name, units_format(rate, "bytes").text);
			job->headline(job, "growth");
		}
	}
}
