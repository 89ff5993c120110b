#include "plugins/wss/sampler/meter.h"

#include <errno.h>
#include <sys/resource.h>
#include <uthash.h>

#include "lib/base/alloc.h"
#include "lib/base/clock.h"
#include "lib/proc/tree.h"
#include "plugins/wss/sampler/faults.h"

enum { REST_PER_SEARCH = 20, FEWEST_QUIET_FAULTS = 16 };
enum { RESIDENT_ERROR = 512 << 10 }; /* the kernel counts resident pages in batches */

struct metered {
	int pid;
	bool is_refused; /* its bits were not cleared, so they say nothing of this window */
	bool is_alive, was_read_at_exit, tells_of_releases;
	struct usage largest;
	int64_t most_resident; /* at any reading */
	/* When it is next worth reading. A poll does not put off the reading before a release. */
	int64_t next_release_ns, next_poll_ns;
	int64_t old_peak, peak; /* the kernel's record: as the window opened, and as last seen */
	int64_t last_referenced;
	int64_t pending; /* an estimate of what it would take with it, were it to end untold */
	int64_t unseen, possibly_unseen, unwritten;
	struct faults faults;
	UT_hash_handle hh;
};

static int64_t cpu_now(void)
{
	return clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
}

static void raise_to(int64_t *most, int64_t value)
{
	*most = value > *most ? value : *most;
}

static struct metered *entry_of(struct meter *meter, const struct process_status *process)
{
	struct metered *entry;
	HASH_FIND_INT(meter->processes, &process->pid, entry);
	if (!entry) {
		entry = xcalloc(1, sizeof *entry);
		entry->pid = process->pid;
		entry->pending = process->resident;
		entry->faults.before = process->pid == meter->root ? meter->launch_faults : 0;
		HASH_ADD_INT(meter->processes, pid, entry);
	}
	raise_to(&entry->peak, process->peak_resident);
	return entry;
}

/* A process that is ending belongs to root for a moment, which is no refusal. */
static void note_failure(struct meter *meter, const struct process_status *process)
{
	struct process_status again;
	if (errno == ESRCH || !process_find(process->task, &again) || again.task != process->task)
		return;
	entry_of(meter, process)->is_refused = true;
	meter->was_refused = true;
}

static void clear_process(struct meter *meter, const struct process_status *process)
{
	struct metered *entry = entry_of(meter, process);
	entry->old_peak = process->peak_resident;
	for (size_t i = 0; i < COUNT_OF(meter->exiting); i++)
		entry->was_read_at_exit |= meter->exiting[i] == process->pid;
	faults_start(&entry->faults, process, meter->clearing_causes_faults);
	if (!process_clear(process))
		note_failure(meter, process);
}

/* Only a process with memory of its own gets an entry. */
static bool is_known_owner(const struct meter *meter, int pid)
{
	const struct metered *entry;
	HASH_FIND_INT(meter->processes, &pid, entry);
	return entry || pid == meter->root;
}

static bool is_counted(struct meter *meter, const struct process_status *process)
{
	return (is_known_owner(meter, process->pid) || !process_borrows_memory(process)) &&
	       !entry_of(meter, process)->is_refused;
}

/* Gives the time until which its cost should keep the next reading away. */
static int64_t read_process(struct meter *meter, const struct process_status *process,
			    bool is_final)
{
	struct metered *entry = entry_of(meter, process);
	int64_t began = cpu_now();
	bool search = is_final && clock_monotonic_ns() >= meter->next_search_ns;
	struct usage usage = { 0 };
	faults_count(&entry->faults, process);
	if (process_read_usage(process, search, &usage)) {
		faults_explain(&entry->faults, &usage);
		/* Touched pages have gone untold, and it may have kept growing until they did. */
		if (!entry->tells_of_releases &&
		    usage.referenced + RESIDENT_ERROR < entry->last_referenced)
			raise_to(&entry->unseen, entry->pending);
		entry->pending = usage.referenced - entry->last_referenced;
		entry->last_referenced = usage.referenced;
		/* Not the process's own count, which includes a mapping that is just going. */
		raise_to(&entry->most_resident, usage.resident);
		raise_to(&entry->unwritten, usage.unwritten);
	} else {
		note_failure(meter, process);
	}
	if (usage.count && usage.referenced >= entry->largest.referenced) {
		free(entry->largest.mappings);
		entry->largest = usage;
	} else {
		overlap_update_shares(&entry->largest, &usage);
		free(usage.mappings);
	}
	int64_t cost = cpu_now() - began, now = clock_monotonic_ns();
	if (search && cost > NS_PER_MS)
		meter->next_search_ns = now + cost * REST_PER_SEARCH;
	return now + (int64_t)(meter->reread_pause * (double)cost);
}

/* A child of vfork shows its parent's sizes, and may exec just after they were read. So a new
 * process is read again, once it is known to have memory of its own. */
static bool find_with_own_memory(const struct meter *meter, int pid, struct process_status *process)
{
	return process_find(pid, process) &&
	       (is_known_owner(meter, pid) ||
		(!process_borrows_memory(process) && process_find(pid, process)));
}

static void for_each_process(struct meter *meter,
			     void (*visit)(struct meter *, const struct process_status *))
{
	int64_t began = cpu_now();
	struct process_status root;
	if (meter->is_attached && process_find(meter->root, &root))
		visit(meter, &root);
	AUTO_TREE struct tree tree = tree_list(meter->is_attached ? meter->root : getpid());
	for (size_t i = 0; i < tree.count; i++) {
		struct process_status process;
		if (find_with_own_memory(meter, tree.processes[i].pid, &process))
			visit(meter, &process);
	}
	meter->cpu_ns += cpu_now() - began;
}

void meter_open(struct meter *meter, bool clear)
{
	meter->is_open = true;
	meter->was_cleared = clear;
	meter->cpu_ns = 0;
	if (clear)
		for_each_process(meter, clear_process);
}

/* A reading costs by what is resident, and is wrong by a share of what was touched. */
static int64_t tolerated_growth(const struct meter *meter, int64_t resident, int64_t referenced)
{
	return (int64_t)(meter->reread_growth * ((double)referenced + (double)resident / 8));
}

static int64_t room_to_grow(const struct meter *meter, const struct metered *entry,
			    const struct process_status *process)
{
	return entry->most_resident - process->resident +
	       tolerated_growth(meter, entry->most_resident, entry->largest.referenced);
}

static void poll_silent(struct meter *meter, const struct process_status *process)
{
	if (!is_counted(meter, process) || process_has_library(process, WSS_RELEASES_LIBRARY))
		return;
	struct metered *entry = entry_of(meter, process);
	if (clock_monotonic_ns() >= entry->next_poll_ns || room_to_grow(meter, entry, process) < 0)
		entry->next_poll_ns = read_process(meter, process, false);
}

static void poll_any(struct meter *meter, const struct process_status *process)
{
	poll_silent(meter, process);
	struct metered *entry = is_counted(meter, process) ? entry_of(meter, process) : NULL;
	if (entry && clock_monotonic_ns() >= entry->next_poll_ns)
		entry->next_poll_ns = read_process(meter, process, false);
}

void meter_poll(struct meter *meter, bool all)
{
	for_each_process(meter, all ? poll_any : poll_silent);
}

static void read_survivor(struct meter *meter, const struct process_status *process)
{
	if (!is_counted(meter, process))
		return;
	read_process(meter, process, true);
	entry_of(meter, process)->is_alive = true;
}

/* A peak of the resident set that no reading came near was made of pages that are gone again. */
static int64_t beyond_readings(const struct meter *meter, int64_t peak, int64_t most_resident)
{
	int64_t gap = peak - most_resident - tolerated_growth(meter, most_resident, most_resident);
	return gap > RESIDENT_ERROR ? gap : 0;
}

/* The kernel's record of the peak misses a small one, and any that an earlier one exceeds. It still
 * says how high this one can have been. */
static int64_t within_peak(const struct metered *entry, int64_t faulted)
{
	int64_t gone = faulted - entry->unwritten;
	int64_t room = entry->peak + RESIDENT_ERROR - entry->most_resident;
	return gone < room ? gone : room;
}

static void weigh_faults(struct metered *entry)
{
	if (!entry->tells_of_releases)
		raise_to(&entry->unseen,
			 within_peak(entry, faults_unexplained_bytes(&entry->faults)));
	raise_to(&entry->possibly_unseen, within_peak(entry, faults_spare_bytes(&entry->faults)));
}

static int64_t estimate_unseen(const struct meter *meter, const struct metered *entry)
{
	if (meter->is_traced || entry->is_refused)
		return 0;
	int64_t unseen = entry->unseen;
	if (entry->peak > entry->old_peak)
		raise_to(&unseen, beyond_readings(meter, entry->peak, entry->most_resident));
	if (!entry->is_alive && !entry->was_read_at_exit)
		raise_to(&unseen, entry->pending);
	return unseen;
}

struct window meter_close(struct meter *meter, bool is_last)
{
	for_each_process(meter, read_survivor);
	meter->is_open = false;
	struct window window = { 0 };
	AUTO_FREE struct mapping_usage *mappings = NULL;
	size_t count = 0;
	int64_t most_resident = 0;
	struct metered *entry = meter->processes;
	HASH_CLEAR(hh, meter->processes);
	for (struct metered *next; entry; entry = next) {
		next = entry->hh.next;
		for (size_t i = 0; i < entry->largest.count; i++) {
			entry->largest.mappings[i].has_ended = !entry->is_alive;
			*ARRAY_ADD(mappings, count) = entry->largest.mappings[i];
		}
		window.processes += entry->largest.count > 0;
		window.transparent_huge += entry->largest.transparent_huge;
		window.hugetlb += entry->largest.hugetlb;
		weigh_faults(entry);
		window.unseen += estimate_unseen(meter, entry);
		if (!meter->is_traced)
			window.possibly_unseen += entry->possibly_unseen;
		raise_to(&window.unwritten, entry->unwritten);
		raise_to(&most_resident, entry->most_resident);
		free(entry->largest.mappings);
		free(entry);
	}
	/* If the window is the whole run, this covers processes that no poll ever met. */
	struct rusage ended;
	if (is_last && !meter->was_cleared && !meter->is_traced &&
	    getrusage(RUSAGE_CHILDREN, &ended) == 0)
		raise_to(&window.unseen,
			 beyond_readings(meter, ended.ru_maxrss * 1024, most_resident));
	window.touched = overlap_sum(mappings, count);
	return window;
}

static struct metered *read_waiting(struct meter *meter, int task, bool is_final,
				    struct process_status *process)
{
	if (!meter->is_open || !process_find(task, process) || !is_counted(meter, process))
		return NULL;
	int64_t began = cpu_now();
	struct metered *entry = entry_of(meter, process);
	if (is_final || clock_monotonic_ns() >= entry->next_release_ns ||
	    room_to_grow(meter, entry, process) < 0)
		entry->next_release_ns = read_process(meter, process, is_final);
	meter->cpu_ns += cpu_now() - began;
	return entry;
}

struct wss_reply meter_before_release(struct meter *meter, int task)
{
	struct process_status process;
	struct metered *entry = read_waiting(meter, task, false, &process);
	if (!entry)
		return (struct wss_reply){ INT64_MAX, INT64_MAX };
	entry->tells_of_releases = true;
	int64_t pages = room_to_grow(meter, entry, &process) / getpagesize();
	return (struct wss_reply){ entry->next_release_ns, FEWEST_QUIET_FAULTS + pages };
}

void meter_before_fork(struct meter *meter, int task)
{
	struct process_status process;
	if (meter->is_open && process_find(task, &process) && is_counted(meter, &process))
		entry_of(meter, &process)->faults.forks++;
}

/* The new program starts with no pages. */
void meter_before_exec(struct meter *meter, int task)
{
	struct process_status process;
	struct metered *entry = read_waiting(meter, task, true, &process);
	if (!entry)
		return;
	entry->last_referenced = entry->next_release_ns = 0;
	weigh_faults(entry);
	faults_restart(&entry->faults);
}

void meter_before_exit(struct meter *meter, int task, bool of_whole_process)
{
	struct process_status process;
	if (!process_find(task, &process))
		return;
	if (of_whole_process)
		meter->exiting[meter->exit_count++ % COUNT_OF(meter->exiting)] = process.pid;
	struct metered *entry =
		read_waiting(meter, task, of_whole_process || task == process.pid, &process);
	if (entry)
		entry->was_read_at_exit = true;
}
