#include "lib/supervise/usage.h"

#include <sys/mman.h>
#include <sys/resource.h>

#include "lib/base/clock.h"
#include "lib/proc/tree.h"

/* An attached process takes its accounts with it when it ends, so they are read now and then. */
#define LOOK_EVERY_NS (50 * NS_PER_MS)
enum { REST_PER_LOOK = 200 };

static struct usage read_rusage(int who)
{
	struct rusage usage = { 0 };
	getrusage(who, &usage);
	return (struct usage){
		.user_ns = usage.ru_utime.tv_sec * NS_PER_S + usage.ru_utime.tv_usec * NS_PER_US,
		.system_ns = usage.ru_stime.tv_sec * NS_PER_S + usage.ru_stime.tv_usec * NS_PER_US,
		.minor_faults = usage.ru_minflt,
		.major_faults = usage.ru_majflt,
		.context_switches = usage.ru_nvcsw + usage.ru_nivcsw,
	};
}

static void add_process(struct usage *usage, const struct process_stat *process)
{
	int64_t tick_ns = NS_PER_S / sysconf(_SC_CLK_TCK), exact_ns = process_cpu_ns(process->pid);
	int64_t system_ns = process->system_ticks * tick_ns;
	usage->user_ns += exact_ns < 0 ? process->user_ticks * tick_ns : exact_ns - system_ns;
	usage->user_ns += process->children_user_ticks * tick_ns;
	usage->system_ns += system_ns + process->children_system_ticks * tick_ns;
	usage->minor_faults += process->minor_faults;
	usage->major_faults += process->major_faults;
}

/* Of the living and of those that were waited for. False if an attached process has gone. */
static bool read_so_far(const struct supervised *target, struct usage *usage)
{
	struct process_stat root;
	if (target->is_attached && !supervise_read_attached(target, &root))
		return false;
	*usage = read_rusage(RUSAGE_CHILDREN);
	if (target->is_attached)
		add_process(usage, &root);
	AUTO_TREE struct tree tree = tree_list(target->is_attached ? target->pid : getpid());
	for (size_t i = 0; i < tree.count; i++)
		add_process(usage, &tree.processes[i]);
	return true;
}

static void prepare_child(void *context)
{
	struct usage_meter *meter = context;
	if (meter->in_child)
		meter->in_child(meter->context);
	*meter->before_exec = (struct usage){ 0 }; /* so that this page's fault comes first */
	*meter->before_exec = read_rusage(RUSAGE_SELF);
}

static bool spawn(struct usage_meter *meter, struct supervised *target, char *const *argv,
		  struct error *error)
{
	meter->before_exec = mmap(NULL, sizeof *meter->before_exec, PROT_READ | PROT_WRITE,
				  MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (meter->before_exec == MAP_FAILED)
		return error_errno(error, "cannot start %s", argv[0]);
	return supervise_start(target, argv, prepare_child, meter, error);
}

void usage_meter_start(struct usage_meter *meter, struct supervised *target, int pid,
		       char *const *argv)
{
	struct error error = { 0 };
	if (pid ? !supervise_attach(target, pid, &error) : !spawn(meter, target, argv, &error)) {
		fprintf(stderr, "profrun: %s\n", error.message);
		_exit(126);
	}
	struct rlimit files;
	if (getrlimit(RLIMIT_NOFILE, &files) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
}

static bool measures_whole_life(const struct usage_meter *meter, const struct supervised *target)
{
	return !meter->window.times && !target->is_attached;
}

bool usage_meter_step(struct usage_meter *meter, const struct supervised *target)
{
	int64_t now = clock_monotonic_ns();
	bool moves_on = load_window_phase(&meter->window, now) > meter->phase;
	meter->phase += moves_on;
	if (measures_whole_life(meter, target))
		return moves_on;
	if (moves_on || (target->is_attached && now >= meter->next_look_ns)) {
		read_so_far(target, &meter->at_latest);
		meter->next_look_ns =
			now + LOOK_EVERY_NS + REST_PER_LOOK * (clock_monotonic_ns() - now);
	}
	if (moves_on && meter->phase == LOAD_RUNNING)
		meter->at_begin = meter->at_latest;
	return moves_on;
}

static int64_t since(int64_t before, int64_t after)
{
	return after > before ? after - before : 0;
}

struct usage usage_meter_read(struct usage_meter *meter, const struct supervised *target)
{
	bool is_whole = measures_whole_life(meter, target);
	const struct usage *first = is_whole ? meter->before_exec : &meter->at_begin;
	struct usage *last = &meter->at_latest;
	if (is_whole)
		*last = read_rusage(RUSAGE_CHILDREN);
	else if (meter->phase == LOAD_RUNNING)
		read_so_far(target, last);
	/* The split between the two modes is an estimate, which can move backwards. */
	int64_t cpu_ns = since(first->user_ns + first->system_ns, last->user_ns + last->system_ns);
	int64_t user_ns = since(since(first->system_ns, last->system_ns), cpu_ns);
	return (struct usage){
		.user_ns = user_ns,
		.system_ns = cpu_ns - user_ns,
		.minor_faults = since(first->minor_faults, last->minor_faults),
		.major_faults = since(first->major_faults, last->major_faults),
		.context_switches =
			is_whole ? since(first->context_switches, last->context_switches) : -1,
	};
}
