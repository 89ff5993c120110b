/* Decides when a snapshot is worth its cost, which grows with the pages and the live blocks.
 *
 * While the resident set grows, snapshots get a small part of the supervisor's time. They get more
 * when the peak may be here: when growth has stopped, or the heap has begun to shrink. */
#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "plugins/memory/analyser/analyser.h"
#include "plugins/memory/supervisor/inspector.h"
#include "plugins/memory/supervisor/snapshot.h"

#define PLATEAU_NS (5 * NS_PER_MS)
#define CURVE_PERIOD_NS (50 * NS_PER_MS)
/* Growth over the highest snapshot that is worth another: in time, when held up, and at once. */
#define SLIGHT_GROWTH 1.005
#define CLEAR_GROWTH 1.02
#define LARGE_GROWTH 1.5
/* The kernel's count lags, so a set that seems a little below the highest may be above it. */
#define POSSIBLE_GROWTH 0.995

enum { MOST_GUESSED_BYTES = 2 << 20 };

static uint64_t read_number(int tid, const char *file, const char *label)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/%s", tid, file);
	AUTO_TEXT struct text text = { 0 };
	const char *at =
		file_read(path, 1 << 20, &text, NULL) ? strstr(text_string(&text), label) : NULL;
	return at ? strtoull(at + strlen(label), NULL, 10) : 0;
}

static uint64_t resident_bytes_of(const struct inspected *image)
{
	return image->tid ? read_number(image->tid, "statm", " ") * (uint64_t)getpagesize() : 0;
}

bool resident_watch_is_alive(const struct inspected *image)
{
	return resident_bytes_of(image) > 0;
}

static uint64_t high_water_of(const struct inspected *image)
{
	uint64_t bytes = read_number(image->tid, "status", "VmHWM:") * 1024;
	return bytes - smaller(bytes, image->tracer_bytes);
}

/* Once it has begun to exec, what /proc shows may be the next program's. */
static bool is_leaving(const struct inspector *inspector, const struct inspected *image)
{
	return drain_is_leaving(inspector->drain, image->number);
}

/* What a snapshot would find, if the same pages were left out as in the last. */
static uint64_t poll_all(struct inspector *inspector)
{
	uint64_t total = 0;
	for (struct inspected *image = inspector->images; image; image = image->next) {
		if (is_leaving(inspector, image))
			continue;
		image->resident_bytes = resident_bytes_of(image);
		if (!image->resident_bytes && inspector_locate(image))
			image->resident_bytes = resident_bytes_of(image);
		total += image->resident_bytes -
			 smaller(image->resident_bytes, image->unlisted_bytes);
	}
	return total;
}

static void take_snapshot(struct inspector *inspector)
{
	struct snapshot_schedule *schedule = &inspector->schedule;
	int64_t began = clock_monotonic_ns();
	struct snapshot snapshot = { &inspector->feed,
				     inspector->images && inspector->images->next };
	uint64_t total = 0, blocks = 0;
	for (struct inspected *image = inspector->images; image; image = image->next) {
		AUTO_ADDRESS_SPACE struct address_space space = { 0 };
		if (!inspector_open_space(inspector, image, &space, SPACE_WHOLE) ||
		    is_leaving(inspector, image))
			continue;
		struct snapshot_sums sums =
			snapshot_add(&snapshot, &space, image->number, image->family);
		total += sums.listed_bytes;
		image->tracer_bytes = sums.tracer_bytes;
		image->unlisted_bytes = 0;
		for (size_t i = 0; i < space.count; i++)
			image->unlisted_bytes += space.areas[i].resident_bytes;
		image->unlisted_bytes -= smaller(image->unlisted_bytes, sums.listed_bytes);
		if (!(image->flags & RING_FORKED)) {
			schedule->usual_unlisted_bytes =
				smaller(image->unlisted_bytes, MOST_GUESSED_BYTES);
			schedule->usual_tracer_bytes =
				smaller(image->tracer_bytes, MOST_GUESSED_BYTES / 2);
		}
		uint64_t high_water = high_water_of(image);
		if (!is_leaving(inspector, image))
			schedule->high_water_bytes = larger(schedule->high_water_bytes, high_water);
		const struct process *process =
			analysis_process(inspector->analysis, image->number);
		blocks += process ? process->heaps.items[0]->blocks.used : 0;
	}
	index_free(&snapshot.listed);
	feed_put(&inspector->feed,
		 (struct trace_chunk){ TRACE_CHUNK_SNAPSHOT, sizeof(struct trace_snapshot),
				       .time = ring_now(&inspector->segment->settings) },
		 &(struct trace_snapshot){ schedule->high_water_bytes });
	/* The analyser's part of the cost is yet to come. */
	enum { NS_PER_BLOCK = 6 };
	schedule->taken_ns = clock_monotonic_ns();
	schedule->cost_ns = schedule->taken_ns - began + (int64_t)blocks * NS_PER_BLOCK;
	schedule->best_bytes = larger(schedule->best_bytes, total);
	schedule->highest_heap_bytes = 0;
}

static double growth_of(const struct snapshot_schedule *schedule, uint64_t bytes)
{
	return (double)bytes / (double)larger(schedule->best_bytes, 1);
}

static bool has_rested(const struct snapshot_schedule *schedule, int64_t times_the_cost)
{
	return clock_monotonic_ns() - schedule->taken_ns >= times_the_cost * schedule->cost_ns;
}

static bool is_due(struct snapshot_schedule *schedule, uint64_t bytes, uint64_t heap_bytes,
		   int64_t now)
{
	if (bytes > schedule->polled_bytes)
		schedule->grew_ns = now;
	schedule->polled_bytes = bytes;
	schedule->highest_heap_bytes = larger(schedule->highest_heap_bytes, heap_bytes);
	bool may_be_peak = now - schedule->grew_ns > PLATEAU_NS + schedule->cost_ns ||
			   schedule->highest_heap_bytes - heap_bytes > bytes / 100;
	double growth = growth_of(schedule, bytes);
	if (growth > SLIGHT_GROWTH && has_rested(schedule, growth > LARGE_GROWTH ? 1
							   : may_be_peak	 ? 4
										 : 20))
		return true;
	return now - schedule->taken_ns > CURVE_PERIOD_NS && has_rested(schedule, 50);
}

void resident_watch_poll(struct inspector *inspector)
{
	struct snapshot_schedule *schedule = &inspector->schedule;
	int64_t now = clock_monotonic_ns();
	if (now < schedule->next_poll_ns || !inspector->images)
		return;
	uint64_t bytes = poll_all(inspector);
	schedule->next_poll_ns = now + LEAST_POLL_NS + 20 * (clock_monotonic_ns() - now);
	const struct findings *findings = &analysis_analyser(inspector->analysis)->findings;
	/* Only while it is near a new peak is every large release worth a wait. */
	if (growth_of(schedule, bytes) > SLIGHT_GROWTH)
		inspector_shared(inspector)->release_bytes = bytes / 50;
	if (is_due(schedule, bytes, findings->levels[CLASS_MALLOC].live_bytes, now))
		take_snapshot(inspector);
}

void resident_watch_release(struct inspector *inspector, struct inspected *image, uint64_t bytes)
{
	struct snapshot_schedule *schedule = &inspector->schedule;
	uint64_t total = poll_all(inspector);
	double growth = growth_of(schedule, total);
	bool is_large = image->resident_bytes > (uint64_t)4 * MOST_GUESSED_BYTES;
	/* A forked process's count stays the same when it gets its own copies of pages. */
	bool may_have_copied = !bytes && image->flags & RING_FORKED;
	bool missed_a_peak =
		!bytes && (double)high_water_of(image) >
				  (double)larger(schedule->high_water_bytes, schedule->best_bytes) *
					  CLEAR_GROWTH;
	/* A process that holds most of the set, as under a shell, takes the peak with it. */
	bool is_last_chance = !bytes && (!inspector->images->next ||
					 (is_large && image->resident_bytes > total / 2));
	if (growth > (is_last_chance ? POSSIBLE_GROWTH : CLEAR_GROWTH) || missed_a_peak ||
	    (growth > SLIGHT_GROWTH && has_rested(schedule, 4)) ||
	    (may_have_copied && (has_rested(schedule, 10) || is_large))) {
		/* The last must be explained by the blocks of its own time. */
		if (analysis_has_pending_snapshot(inspector->analysis))
			drain_catch_up(inspector->drain);
		take_snapshot(inspector);
	} else if (bytes) {
		/* A program that maps and unmaps in a loop must not wait each time. */
		inspector_shared(inspector)->release_bytes = bytes + bytes / 50;
	}
}

/* The pages that it was charged with may now be another's. */
void resident_watch_forget(struct inspector *inspector, const struct inspected *ended)
{
	for (struct inspected *image = inspector->images; image; image = image->next) {
		if (image->family == ended->family && image->number > ended->number)
			image->unlisted_bytes = image->tracer_bytes;
	}
}
