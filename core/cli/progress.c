#include "core/cli/progress.h"

#include <math.h>
#include <string.h>
#include <sys/ioctl.h>

#include "core/cli/cli.h"
#include "lib/base/clock.h"
#include "lib/base/shell.h"
#include "lib/base/units.h"

#define REDRAW_NS (200 * NS_PER_MS)
enum { BAR_WIDTH = 20 };

static struct {
	bool bar, drawn;
	size_t first, done, total;
	double partial; /* of the workload now running */
	int64_t started_ns, drawn_ns;
	char activity[256];
} progress;

static void erase_bar(void)
{
	if (progress.drawn)
		fputs("\r\033[K", stderr);
	progress.drawn = false;
}

static void add_time_left(struct text *line, int64_t now)
{
	double done = (double)(progress.done - progress.first) + progress.partial;
	double left = (double)(progress.total - progress.done) - progress.partial;
	if (done <= 0)
		return;
	long seconds = lround(ceil((double)(now - progress.started_ns) / 1e9 * left / done));
	if (seconds >= 3600)
		text_addf(line, "about %ld h %02ld min left  ", seconds / 3600, seconds / 60 % 60);
	else
		text_addf(line, "about %ld:%02ld left  ", seconds / 60, seconds % 60);
}

static void draw_bar(void)
{
	int64_t now = progress.bar ? clock_monotonic_ns() : 0;
	if (!progress.bar || (progress.drawn && now - progress.drawn_ns < REDRAW_NS))
		return;
	AUTO_TEXT struct text line = { 0 };
	double share = ((double)progress.done + progress.partial) / (double)progress.total;
	for (int i = 0; i < BAR_WIDTH; i++)
		text_add(&line, i < share * BAR_WIDTH ? "\u2588" : "\u2591");
	text_addf(&line, " %zu/%zu  ", progress.done, progress.total);
	add_time_left(&line, now);
	AUTO_FREE char *activity = str_printable(progress.activity);
	text_add(&line, activity);
	/* With wrapping off, the terminal cuts the line to its own width. */
	fprintf(stderr, "\r\033[?7l%s\033[K\033[?7h", line.data);
	progress.drawn = true;
	progress.drawn_ns = now;
}

static void on_step(const char *label, const char *step, double done)
{
	progress.partial = done;
	if (progress.bar)
		snprintf(progress.activity, sizeof progress.activity, "%.200s: %s", label, step);
	draw_bar();
}

static void on_command(const char *const *argv)
{
	AUTO_FREE char *command = shell_join(argv);
	erase_bar();
	cli_log(LOG_LEVEL_DEBUG, "+ %s", command);
}

static void on_recorded(const struct record *record)
{
	progress.done++;
	progress.partial = 0;
	if (progress.bar && record->status == RECORD_OK)
		return;
	AUTO_FREE char *label = label_of_record(record);
	AUTO_FREE char *shown = str_printable(label);
	double wall = metric_list_median(&record->metrics, "wall_ns");
	const char *status = record_status_name(record);
	const char *detail = record->failure ? record->failure->message : "";
	struct human time = units_format(wall, "ns");
	if (record->status == RECORD_OK && !isnan(wall))
		detail = time.text;
	erase_bar();
	cli_log(LOG_LEVEL_INFO, "[%zu/%zu] %s: %s%s%s", progress.done, progress.total, shown,
		status, *detail ? ", " : "", detail);
}

static void on_began(size_t done, size_t total)
{
	progress.first = progress.done = done;
	progress.total = total;
	progress.started_ns = clock_monotonic_ns();
}

struct session_events progress_events(bool allow_bar)
{
	progress.bar = allow_bar && cli_logs(LOG_LEVEL_INFO) && isatty(STDERR_FILENO) &&
		       !str_equal(getenv("TERM"), "dumb");
	return (struct session_events){
		.began = on_began,
		.step = on_step,
		.command = cli_logs(LOG_LEVEL_DEBUG) ? on_command : NULL,
		.tick = draw_bar,
		.recorded = on_recorded,
	};
}

void progress_set(size_t done, const char *activity)
{
	if (!progress.bar && (done != progress.done || !str_equal(activity, progress.activity)))
		cli_log(LOG_LEVEL_INFO, "[%zu/%zu] %s", done, progress.total, activity);
	progress.done = done;
	snprintf(progress.activity, sizeof progress.activity, "%s", activity);
	draw_bar();
}

void progress_end(void)
{
	erase_bar();
}
