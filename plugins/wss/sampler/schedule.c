#include "plugins/wss/sampler/schedule.h"

#include <inttypes.h>
#include <unistd.h>

#include "lib/base/clock.h"

static bool is_in_region(const struct schedule *schedule)
{
	return schedule->has_started && (schedule->open_marks || !schedule->passes);
}

static void open_window(struct schedule *schedule, bool with_pass, bool clear)
{
	meter_open(&schedule->meter, clear);
	schedule->opened_with_pass = with_pass;
	schedule->opened_ns = clock_monotonic_ns();
	schedule->next_poll_ns = schedule->opened_ns + NS_PER_MS;
}

static void write_window(const struct schedule *schedule, const char *extent, int64_t closed_ns,
			 const struct usage *usage, size_t processes)
{
	fprintf(schedule->output,
		"{\"extent\":\"%s\",\"pass\":%" PRId64 ",\"end_ns\":%" PRId64
		",\"length_ns\":%" PRId64 ",\"processes\":%zu,\"anon_bytes\":%" PRId64
		",\"file_bytes\":%" PRId64 ",\"code_bytes\":%" PRId64 ",\"rss_bytes\":%" PRId64
		",\"thp_bytes\":%" PRId64 ",\"hugetlb_bytes\":%" PRId64 "}\n",
		extent, schedule->passes, closed_ns - schedule->started_ns,
		closed_ns - schedule->opened_ns, processes, usage->anonymous, usage->file,
		usage->code, usage->resident, usage->transparent_huge, usage->hugetlb);
	fflush(schedule->output);
}

/* The window stays as long as was asked; the gap after it stretches to meet the budget. */
static void close_window(struct schedule *schedule, const char *extent)
{
	int64_t closed_ns = clock_monotonic_ns();
	size_t processes;
	struct usage usage = meter_close(&schedule->meter, &processes);
	if (processes)
		write_window(schedule, extent, closed_ns, &usage, processes);
	double pages = (double)usage_referenced(&usage) / getpagesize();
	double cost_ns = (double)schedule->meter.cpu_ns + pages * schedule->ns_per_page;
	schedule->next_open_ns = schedule->opened_ns + (int64_t)(cost_ns / schedule->budget);
}

static void end_pass(struct schedule *schedule)
{
	schedule->region_ns += clock_monotonic_ns() - schedule->pass_began_ns;
	if (schedule->meter.is_open)
		close_window(schedule, schedule->opened_with_pass ? "pass" : "part");
}

void schedule_start(struct schedule *schedule)
{
	schedule->has_started = true;
	schedule->started_ns = schedule->pass_began_ns = clock_monotonic_ns();
	open_window(schedule, true, false);
}

static int64_t closing_time(const struct schedule *schedule)
{
	return schedule->window_ns ? schedule->opened_ns + schedule->window_ns : SCHEDULE_NEVER;
}

/* Only a pass's first window can be the one that ends with the process. */
static int64_t polling_time(const struct schedule *schedule)
{
	return schedule->must_poll && schedule->opened_with_pass ? schedule->next_poll_ns
								 : SCHEDULE_NEVER;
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
		meter_poll(&schedule->meter);
		schedule->next_poll_ns =
			clock_monotonic_ns() + NS_PER_MS + (now - schedule->opened_ns) / 8;
	}
}

void schedule_begin_region(struct schedule *schedule)
{
	if (schedule->open_marks++)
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
	if (!schedule->open_marks)
		schedule->stray_ends++;
	else if (--schedule->open_marks == 0)
		end_pass(schedule);
}

void schedule_finish(struct schedule *schedule)
{
	if (is_in_region(schedule))
		end_pass(schedule);
}
