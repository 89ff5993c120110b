#include "core/host/host_state.h"

#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <string.h>

#include "lib/base/clock.h"
#include "lib/base/list.h"
#include "lib/base/text.h"

/* CPU time is counted in ticks of 10 ms, so a shorter window says nothing about it. */
#define SHORTEST_TICKED_NS (200 * NS_PER_MS)

static const char *const pressures[PRESSURE_COUNT] = { "cpu", "io", "memory" };

struct reader {
	const char *root;
	char text[16384]; /* the start of the latest file; empty if it cannot be read */
};

PRINTF_LIKE(2) static const char *read_start(struct reader *reader, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	AUTO_FREE char *name = xvasprintf(format, args);
	va_end(args);
	char path[PATH_MAX];
	snprintf(path, sizeof path, "%s%s", reader->root, name);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	size_t length = 0;
	for (ssize_t got; fd >= 0 && (got = read(fd, reader->text + length,
						 sizeof reader->text - 1 - length)) > 0;)
		length += (size_t)got;
	reader->text[length] = '\0';
	return reader->text;
}

static double number_after(const char *text, const char *label)
{
	const char *found = strstr(text, label);
	if (!found)
		return NAN;
	char *end;
	double number = strtod(found + strlen(label), &end);
	return end == found + strlen(label) ? NAN : number;
}

static void read_ticks(struct reader *reader, struct host_state *state)
{
	enum { USER, NICE, SYSTEM, IDLE, IOWAIT, IRQ, SOFTIRQ, STEAL_TIME, FIELD_COUNT };
	double ticks[FIELD_COUNT];
	const char *text = read_start(reader, "/proc/stat");
	const char *next = str_starts(text, "cpu ") ? text + strlen("cpu ") : "";
	for (size_t i = 0; i < FIELD_COUNT; i++) {
		char *end;
		ticks[i] = strtod(next, &end);
		ticks[i] = end == next ? NAN : ticks[i];
		next = end;
	}
	state->busy_ticks = ticks[USER] + ticks[NICE] + ticks[SYSTEM] + ticks[IRQ] + ticks[SOFTIRQ];
	state->steal_ticks = ticks[STEAL_TIME];
	state->total_ticks = state->busy_ticks + ticks[IDLE] + ticks[IOWAIT] + ticks[STEAL_TIME];
	size_t cpus = 0;
	for (; (next = strstr(next, "\ncpu")); next++)
		cpus++;
	state->cpu_count = cpus ? (double)cpus : NAN;
}

static void read_word(char *word, size_t size, const char *text)
{
	snprintf(word, size, "%.*s", (int)strcspn(text, "\n"), text);
}

static void read_frequency(struct reader *reader, int cpu, struct host_state *state)
{
#define CPU_FOLDER "/sys/devices/system/cpu/cpu%d/"
	state->thermal_throttles = number_after(
		read_start(reader, CPU_FOLDER "thermal_throttle/core_throttle_count", cpu), "");
	state->frequency_hz = NAN;
	read_word(state->governor, sizeof state->governor,
		  read_start(reader, CPU_FOLDER "cpufreq/scaling_governor", cpu));
	if (!*state->governor)
		return;
	state->frequency_hz =
		1000 *
		number_after(read_start(reader, CPU_FOLDER "cpufreq/scaling_cur_freq", cpu), "");
	read_word(state->energy_preference, sizeof state->energy_preference,
		  read_start(reader, CPU_FOLDER "cpufreq/energy_performance_preference", cpu));
}

static double read_throttled_us(struct reader *reader, const char *mount, const char *group,
				const char *file)
{
	const char *text = read_start(reader, "/sys/fs/cgroup%s%s/%s", mount, group, file);
	double us = number_after(text, "throttled_usec ");
	return isnan(us) ? number_after(text, "throttled_time ") / NS_PER_US : us;
}

/* cpu.stat counts only the pauses of a group's own quota, so those of its parents are added.
 * cpu.stat.local, since Linux 6.6, has them all, also those of parents that a container hides. */
static double read_group_throttling(struct reader *reader, const char *mount, char *group)
{
	double sum = read_throttled_us(reader, mount, group, "cpu.stat.local");
	if (!isnan(sum))
		return sum;
	for (char *end = strchr(group, '\0'); end; end = strrchr(group, '/')) {
		*end = '\0';
		double us = read_throttled_us(reader, mount, group, "cpu.stat");
		sum = isnan(sum) ? us : sum + fmax(us, 0);
	}
	return sum;
}

/* A line is "0::/GROUP" for version 2, and "N:cpu,cpuacct:/GROUP" or the like for version 1. Where
 * both are there, the quota is in version 1. */
static double read_quota_throttling(struct reader *reader)
{
	AUTO_STRLIST struct strlist lines = { 0 };
	strlist_add_split(&lines, read_start(reader, "/proc/self/cgroup"), '\n');
	char *unified = NULL;
	for (size_t i = 0; i < lines.count; i++) {
		char *controllers = strchr(lines.items[i], ':');
		char *group = controllers ? strchr(++controllers, ':') : NULL;
		if (!group)
			continue;
		*group++ = '\0';
		if (str_equal(group, "/"))
			group++;
		AUTO_STRLIST struct strlist names = { 0 };
		strlist_add_split(&names, controllers, ',');
		if (strlist_contains(&names, "cpu"))
			return read_group_throttling(reader, "/cpu", group);
		unified = names.count ? unified : group;
	}
	return unified ? read_group_throttling(reader, "", unified) : NAN;
}

void host_state_read(const char *root, int cpu, struct host_state *state)
{
	AUTO_FREE struct reader *reader = xmalloc(sizeof *reader);
	reader->root = root;
	*state = (struct host_state){ clock_unix_ns(), clock_monotonic_ns() };
	read_ticks(reader, state);
	state->load = number_after(read_start(reader, "/proc/loadavg"), "");
	for (size_t i = 0; i < PRESSURE_COUNT; i++)
		state->pressure_us[i] = number_after(
			read_start(reader, "/proc/pressure/%s", pressures[i]), "total=");
	state->swapped_in_pages = number_after(read_start(reader, "/proc/vmstat"), "pswpin ");
	state->swapped_out_pages = number_after(reader->text, "pswpout ");
	state->quota_throttled_us = read_quota_throttling(reader);
	read_frequency(reader, cpu, state);
}

static double rounded(double value)
{
	return isfinite(value) ? round(fmax(value, 0) * 1000) / 1000 : NAN;
}

static void add_differences(struct host_window *window, const struct host_state *start,
			    const struct host_state *end, double own_cpu_ns)
{
	double ns = (double)(end->monotonic_ns - start->monotonic_ns);
	double ticks = ns < SHORTEST_TICKED_NS ? NAN : end->total_ticks - start->total_ticks;
	double busy_cpus = (end->busy_ticks - start->busy_ticks) / ticks * end->cpu_count;
	window->other_busy_cpus = rounded(busy_cpus - own_cpu_ns / ns);
	window->steal_ratio = rounded((end->steal_ticks - start->steal_ticks) / ticks);
	double *ratios[] = { &window->cpu_pressure_ratio, &window->io_pressure_ratio,
			     &window->memory_pressure_ratio };
	for (size_t i = 0; i < PRESSURE_COUNT; i++)
		*ratios[i] =
			rounded((end->pressure_us[i] - start->pressure_us[i]) * NS_PER_US / ns);
	window->swapped_in_pages = rounded(end->swapped_in_pages - start->swapped_in_pages);
	window->swapped_out_pages = rounded(end->swapped_out_pages - start->swapped_out_pages);
	window->quota_throttled_ns =
		rounded((end->quota_throttled_us - start->quota_throttled_us) * NS_PER_US);
	window->thermal_throttles = rounded(end->thermal_throttles - start->thermal_throttles);
}

struct host_window host_state_window(const struct host_state *start, const struct host_state *end,
				     double own_cpu_ns)
{
	const struct host_state *last = end ? end : start;
	struct host_window window;
	host_window_init(&window);
	window.started_unix_ns = start->unix_ns;
	window.finished_unix_ns = end ? end->unix_ns : clock_unix_ns();
	window.load = last->load;
	window.cpu_count = last->cpu_count;
	if (end)
		add_differences(&window, start, end, own_cpu_ns);
	window.frequency_hz = last->frequency_hz;
	window.governor = xstrdup(*last->governor ? last->governor : NULL);
	window.energy_preference =
		xstrdup(*last->energy_preference ? last->energy_preference : NULL);
	return window;
}

/* Where the CPU picks its own speed, "powersave" is the usual governor and the preference decides.
 */
static bool saves_power(const struct host_window *window)
{
	const char *governor = window->governor;
	const char *preference = window->energy_preference;
	if (preference && !str_equal(governor, "performance"))
		return str_ends(preference, "power");
	return str_equal(governor, "powersave") || str_equal(governor, "conservative");
}

/* The messages hold no figures, so that a run tells each once. The windows have them. */
void host_state_add_caveats(struct caveat_list *caveats, const struct host_window *window)
{
	double ns = (double)(window->finished_unix_ns - window->started_unix_ns);
	double others = window->other_busy_cpus;
	double swapped = window->swapped_in_pages + window->swapped_out_pages;
	if (others >= fmax(0.5, window->cpu_count / 4))
		caveat_add(caveats, "host_busy",
			   "Other programs kept a quarter or more of the host's CPUs busy, so "
			   "times may be long and noisy. Stop them, or rely on paired ratios "
			   "and exact counts.");
	if (window->steal_ratio >= 0.05)
		caveat_add(caveats, "steal_time",
			   "The hypervisor gave 5%% or more of this machine's CPU time to "
			   "other guests, which lengthens times. Use a dedicated host, or "
			   "rely on paired ratios and exact counts.");
	if (swapped >= 256)
		caveat_add(caveats, "host_swapping",
			   "The host was swapping, so times may include waits for the disk. "
			   "Free some memory, or use a smaller input.");
	if (ns >= SHORTEST_TICKED_NS && window->quota_throttled_ns >= ns / 100)
		caveat_add(caveats, "cpu_throttled",
			   "A CPU quota paused this container or control group, and the "
			   "pauses are in the times. Raise the quota, or use fewer threads.");
	if (window->thermal_throttles > 0)
		caveat_add(caveats, "cpu_throttled",
			   "The CPU slowed down because it was too hot, which lengthens "
			   "times. Let it cool, and run again.");
	if (saves_power(window))
		caveat_add(caveats, "power_saving",
			   "The CPU's governor is set to save power, so its speed varies. "
			   "Plug the machine in, and choose the performance governor.");
}
