#include "plugins/wss/sampler/schedule.h"

#include <inttypes.h>
#include <unistd.h>

#include "lib/base/alloc.h"
#include "lib/base/clock.h"

/* Between the readings of a process that tells of nothing, in all but a pass's first window. */
#define POLL_NS (20 * NS_PER_MS)
/* How long a process may be silent while another's mark might open a window. */
#define QUIET_NS (10 * NS_PER_MS)

static bool is_measuring(const struct schedule *schedule)
{
	return schedule->has_started && !schedule->has_finished;
}

static bool is_in_region(const struct schedule *schedule)
{
	return is_measuring(schedule) && (schedule->open_marks || !schedule->passes);
}

static void open_window(struct schedule *schedule, bool with_pass, bool clear)
{
	meter_open(&schedule->meter, clear);
	/* What was spent on the set-up, or on an untimed execution, is no reason to look less. */
	if (with_pass && (schedule->passes <= 1 || !schedule->window_ns))
		schedule->meter.next_search_ns = 0;
	schedule->opened_with_pass = with_pass;
	schedule->opened_ns = clock_monotonic_ns();
	schedule->next_poll_ns = schedule->opened_ns + (with_pass ? NS_PER_MS : POLL_NS);
}

static void write_window(const struct schedule *schedule, const char *extent, int64_t closed_ns,
			 const struct window *window)
{
	const struct touched *touched = &window->touched;
	const struct {
		const char *key;
		int64_t value;
	} fields[] = {
		{ "pass", schedule->passes },
		{ "end_ns", closed_ns - schedule->started_ns },
		{ "length_ns", closed_ns - schedule->opened_ns },
		{ "processes", (int64_t)window->processes },
		{ "anon_bytes", touched->by_kind[MEMORY_ANONYMOUS] },
		{ "file_bytes", touched->by_kind[MEMORY_FILE] },
		{ "code_bytes", touched->by_kind[MEMORY_CODE] },
		{ "rss_bytes", touched->resident },
		{ "thp_bytes", window->transparent_huge },
		{ "hugetlb_bytes", window->hugetlb },
		{ "doubtful_anon_bytes", touched->doubtful[MEMORY_ANONYMOUS] },
		{ "unseen_bytes", window->unseen },
		{ "possibly_unseen_bytes", window->possibly_unseen },
		{ "unwritten_bytes", window->unwritten },
	};
	fprintf(schedule->output, "{\"extent\":\"%s\"", extent);
	for (size_t i = 0; i < COUNT_OF(fields); i++)
		fprintf(schedule->output, ",\"%s\":%" PRId64, fields[i].key, fields[i].value);
	fputs("}\n", schedule->output);
	fflush(schedule->output);
}

static int64_t closing_time(const struct schedule *schedule)
{
	return schedule->window_ns ? schedule->opened_ns + schedule->window_ns : SCHEDULE_NEVER;
}

/* The window stays as long as was asked; the gap after it stretches to meet the budget. */
static void close_window(struct schedule *schedule, const char *extent)
{
	int64_t closed_ns = clock_monotonic_ns();
	struct window window = meter_close(&schedule->meter, schedule->has_finished);
	if (window.processes)
		write_window(schedule, extent, closed_ns, &window);
	double pages = 0;
	for (size_t kind = 0; kind < MEMORY_KINDS; kind++)
		pages += (double)window.touched.by_kind[kind] / getpagesize();
	double cost_ns = (double)schedule->meter.cpu_ns + pages * schedule->ns_per_page;
	schedule->next_open_ns = schedule->opened_ns + (int64_t)(cost_ns / schedule->budget);
	/* A program that is still filling its memory is not yet doing what the gap will hide. */
	if (is_in_region(schedule) && closed_ns >= closing_time(schedule) &&
	    window.touched.resident > schedule->most_resident + schedule->most_resident / 4) {
		schedule->most_resident = window.touched.resident;
		schedule->next_open_ns = closed_ns;
	}
}

static void end_pass(struct schedule *schedule)
{
	schedule->region_ns += clock_monotonic_ns() - schedule->pass_began_ns;
	if (schedule->meter.is_open)
		close_window(schedule, schedule->opened_with_pass ? "pass" : "part");
}

void schedule_start(struct schedule *schedule, bool clear)
{
	schedule->has_started = true;
	schedule->started_ns = schedule->pass_began_ns = clock_monotonic_ns();
	schedule->passes = schedule->open_marks > 0;
	open_window(schedule, true, clear);
}

static int64_t polling_time(const struct schedule *schedule)
{
	return schedule->meter.is_traced ? SCHEDULE_NEVER : schedule->next_poll_ns;
}

int64_t schedule_deadline(const struct schedule *schedule)
{
	if (!schedule->meter.is_open)
		return schedule->window_ns && is_in_region(schedule) ? schedule->next_open_ns
								     : SCHEDULE_NEVER;
	return polling_time(schedule) < closing_time(schedule) ? polling_time(schedule)
							       : closing_time(schedule);
}

void schedule_advance(struct schedule *schedule)
{
	int64_t now = clock_monotonic_ns();
	if (now < schedule_deadline(schedule))
		return;
	if (!schedule->meter.is_open) {
		open_window(schedule, false, true);
	} else if (now >= closing_time(schedule)) {
		close_window(schedule, "window");
	} else {
		/* A pass's first window is the one that may have to stand for the whole of it. */
		bool closely = schedule->opened_with_pass;
		meter_poll(&schedule->meter, closely);
		int64_t pause = NS_PER_MS + (now - schedule->opened_ns) / 8;
		schedule->next_poll_ns =
			clock_monotonic_ns() + (closely || pause > POLL_NS ? pause : POLL_NS);
	}
}

void schedule_begin_region(struct schedule *schedule)
{
	if (schedule->has_finished || schedule->open_marks++ || !schedule->has_started)
		return;
	bool is_first = schedule->passes == 0;
	if (schedule->meter.is_open)
		close_window(schedule, "part");
	schedule->passes++;
	if (is_first || clock_monotonic_ns() >= schedule->next_open_ns)
		open_window(schedule, true, true);
	schedule->pass_began_ns = clock_monotonic_ns();
}

void schedule_end_region(struct schedule *schedule)
{
	if (schedule->has_finished)
		return;
	if (!schedule->open_marks)
		schedule->stray_ends++;
	else if (--schedule->open_marks == 0 && schedule->has_started)
		end_pass(schedule);
}

struct wss_reply schedule_before_release(struct schedule *schedule, int task)
{
	struct wss_reply reply = meter_before_release(&schedule->meter, task);
	int64_t change_ns =
		schedule->meter.is_open ? closing_time(schedule) : schedule_deadline(schedule);
	int64_t limit_ns = clock_monotonic_ns() + QUIET_NS;
	if ((schedule->passes || !schedule->has_started) && limit_ns < change_ns)
		change_ns = limit_ns;
	if (change_ns < reply.quiet_until_ns)
		reply.quiet_until_ns = change_ns;
	return reply;
}

void schedule_finish(struct schedule *schedule)
{
	bool was_in_region = is_in_region(schedule);
	schedule->has_finished = true;
	if (was_in_region)
		end_pass(schedule);
}
