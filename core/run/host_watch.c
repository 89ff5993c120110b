#include "core/run/host_watch.h"

#include <math.h>

#include "lib/base/clock.h"

#define WINDOW_NS (5 * NS_PER_S)
#define REUSE_NS (10 * NS_PER_MS)

/* In a catalog of short workloads, the end of one window is the start of the next. */
static struct host_state latest;

static void read_host(const struct group *group)
{
	host_state_read("", group->spec->cpu_count ? group->spec->cpus[0] : 0, &latest);
}

static double own_cpu_ns(const struct group *group)
{
	static const char *const lists[] = { "executions", "prepares", "resets" };
	double ns = (double)clock_read_ns(CLOCK_PROCESS_CPUTIME_ID);
	for (size_t i = 0; i < group->count; i++)
		for (size_t list = 0; list < COUNT_OF(lists); list++)
			JSON_EACH(execution, json_get(group->trials[i].record, lists[list]))
				ns += fmax(json_get_number(execution, "user_ns") +
						   json_get_number(execution, "system_ns"),
					   0);
	return ns;
}

struct host_watch host_watch_begin(struct group *group)
{
	if (!latest.unix_ns || clock_monotonic_ns() - latest.monotonic_ns > REUSE_NS)
		read_host(group);
	return (struct host_watch){ group, latest, own_cpu_ns(group) };
}

void host_watch_end(struct host_watch *watch)
{
	struct group *group = watch->group;
	read_host(group);
	double used_ns = own_cpu_ns(group);
	AUTO_JSON json_object *window =
		host_state_window(&watch->start, &latest, used_ns - watch->own_cpu_ns);
	for (size_t i = 0; i < group->count; i++) {
		json_object *record = group->trials[i].record;
		if (!json_length(json_get(record, "executions")))
			continue;
		json_push(json_get(record, "host_state_windows"), json_object_get(window));
		host_state_add_caveats(record, window);
	}
	*watch = (struct host_watch){ group, latest, used_ns };
}

void host_watch_between_rounds(struct host_watch *watch)
{
	if (clock_monotonic_ns() - watch->start.monotonic_ns >= WINDOW_NS)
		host_watch_end(watch);
}
