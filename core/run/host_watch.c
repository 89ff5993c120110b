#include "core/run/host_watch.h"

#include "lib/base/clock.h"

#define WINDOW_NS (5 * NS_PER_S)

/* A reading costs a fifth of a short workload's run. So after a first few, readings may take only a
 * hundredth of the time, and a catalog of very short workloads shares them. */
#define BURST_NS NS_PER_S
enum { TIME_PER_COST = 100 };
static struct host_state latest;
static int64_t next_due_ns;

/* False if `latest` must do. */
static bool read_host(const struct group *group)
{
	int64_t now = clock_monotonic_ns();
	if (now < next_due_ns)
		return false;
	int64_t cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
	host_state_read("", group->spec->cpu_count ? group->spec->cpus[0] : 0, &latest);
	cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
	if (next_due_ns < now - BURST_NS)
		next_due_ns = now - BURST_NS;
	next_due_ns += TIME_PER_COST * cpu_ns;
	return true;
}

static double own_cpu_ns(const struct group *group)
{
	double ns = (double)clock_read_ns(CLOCK_PROCESS_CPUTIME_ID);
	for (size_t i = 0; i < group->count; i++)
		ns += (double)group->trials[i].used_cpu_ns;
	return ns;
}

struct host_watch host_watch_begin(struct group *group)
{
	read_host(group);
	return (struct host_watch){ group, latest, own_cpu_ns(group) };
}

void host_watch_end(struct host_watch *watch)
{
	struct group *group = watch->group;
	bool fresh = read_host(group);
	double used_ns = own_cpu_ns(group);
	CLEANUP(host_window_clear)
	struct host_window window = host_state_window(&watch->start, fresh ? &latest : NULL,
						      used_ns - watch->own_cpu_ns);
	for (size_t i = 0; i < group->count; i++) {
		struct record *record = group->trials[i].record;
		if (!record->executions.count)
			continue;
		record_add_host_window(record, &window);
		host_state_add_caveats(&record->caveats, &window);
	}
	*watch = (struct host_watch){ group, latest, used_ns };
}

void host_watch_between_rounds(struct host_watch *watch)
{
	if (clock_monotonic_ns() - watch->start.monotonic_ns >= WINDOW_NS)
		host_watch_end(watch);
}
