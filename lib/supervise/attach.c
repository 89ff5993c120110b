/* The half of supervise.h that looks at a running process. */
#include <errno.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>

#include "lib/proc/tree.h"
#include "lib/supervise/supervise.h"

enum { WATCH_ATTEMPTS = 3 };

/* A process whose first thread is a zombie lives on in its others. */
static bool attached_has_ended(const struct supervised *target)
{
	struct process_stat first;
	return read(target->event_fd, &(struct signalfd_siginfo){ 0 },
		    sizeof(struct signalfd_siginfo)) > 0 ||
	       !thread_read(target->pid, target->pid, &first) ||
	       first.start_ticks != target->start_ticks ||
	       (first.state == 'Z' && first.thread_count <= 1);
}

bool supervise_attach(struct supervised *target, int pid, struct error *error)
{
	sigset_t stops;
	supervise_block_signals(NULL);
	sigemptyset(&stops);
	sigaddset(&stops, SIGTERM);
	sigaddset(&stops, SIGINT);
	sigaddset(&stops, SIGHUP);
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	struct process_stat process;
	if (!thread_read(pid, pid, &process))
		return error_set(error, "there is no process %d", pid);
	*target = (struct supervised){ .pid = pid,
				       .event_fd = signalfd(-1, &stops, SFD_CLOEXEC | SFD_NONBLOCK),
				       .is_attached = true,
				       .attached_has_ended = attached_has_ended,
				       .start_ticks = process.start_ticks,
				       .gate = -1 };
	return target->event_fd >= 0 || error_errno(error, "cannot attach to process %d", pid);
}

bool supervise_read_attached(const struct supervised *target, struct process_stat *process)
{
	return process_read(target->pid, process) && process->start_ticks == target->start_ticks;
}

static int compare_tids(const void *a, const void *b)
{
	return ((const struct thread_id *)a)->tid - ((const struct thread_id *)b)->tid;
}

static bool has_new_thread(int root, struct thread_id *known, size_t known_count)
{
	size_t count;
	AUTO_FREE struct thread_id *now = tree_threads(root, &count);
	qsort(known, known_count, sizeof *known, compare_tids);
	for (size_t i = 0; i < count; i++)
		if (!bsearch(&now[i], known, known_count, sizeof *known, compare_tids))
			return true;
	return false;
}

int supervise_watch_threads(const struct supervised *target,
			    int (*watch)(void *context, const struct thread_id *threads,
					 size_t count),
			    void *context)
{
	if (!target->is_attached)
		return watch(context, &(struct thread_id){ target->pid, target->pid }, 1);
	for (int attempt = 1;; attempt++) {
		size_t count;
		struct process_stat process;
		AUTO_FREE struct thread_id *threads = tree_threads(target->pid, &count);
		if (!count || !supervise_read_attached(target, &process))
			return -ESRCH;
		int failure = watch(context, threads, count);
		if (failure || attempt == WATCH_ATTEMPTS ||
		    !has_new_thread(target->pid, threads, count))
			return failure;
	}
}
