#include "plugins/memory/supervisor/threads.h"

#include <dirent.h>
#include <elf.h>
#include <errno.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "lib/base/alloc.h"
#include "lib/base/clock.h"
#include "lib/proc/tree.h"

static bool read_living_thread(int pid, int tid, struct process_stat *task)
{
	return thread_read(pid, tid, task) && task->state != 'Z' && task->state != 'X';
}

/* To be freed. */
static struct process_stat *list_threads(int pid, size_t *count)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/task", pid);
	DIR *folder = opendir(path);
	struct process_stat *tasks = NULL, task;
	*count = 0;
	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		if (entry->d_name[0] != '.' &&
		    read_living_thread(pid, (int)strtol(entry->d_name, NULL, 10), &task))
			*ARRAY_ADD(tasks, *count) = task;
	}
	if (folder)
		closedir(folder);
	return tasks;
}

size_t threads_count(int pid, int *tid)
{
	/* A process waits for this several times at its exit, and most have no folder worth
	 * listing. */
	struct process_stat first;
	if (read_living_thread(pid, pid, &first) && first.thread_count == 1) {
		*tid = pid;
		return 1;
	}
	size_t count;
	AUTO_FREE struct process_stat *tasks = list_threads(pid, &count);
	if (count)
		*tid = tasks[0].pid;
	return count;
}

static void read_registers(struct stopped_thread *thread)
{
	enum { GENERAL_WORDS = 48 };
	struct iovec general = { thread->registers, GENERAL_WORDS * sizeof(uint64_t) };
	struct iovec vector = { thread->registers + GENERAL_WORDS,
				(THREAD_REGISTER_WORDS - GENERAL_WORDS) * sizeof(uint64_t) };
	ptrace(PTRACE_GETREGSET, thread->tid, (void *)NT_PRSTATUS, &general);
	ptrace(PTRACE_GETREGSET, thread->tid, (void *)NT_PRFPREG, &vector);
#if defined(__x86_64__)
	enum { RESTART_UNLESS_HANDLED = 514 }; /* the kernel's ERESTARTNOHAND */
	const uint64_t *words = thread->registers;
	thread->stack_pointer = words[offsetof(struct user_regs_struct, rsp) / 8];
	bool in_system_call = (int64_t)words[offsetof(struct user_regs_struct, orig_rax) / 8] >= 0;
	/* memmove may have the only copy of a pointer in a wide register. Once it has returned,
	 * those hold only stale ones. */
	vector.iov_len = (THREAD_REGISTER_WORDS - GENERAL_WORDS) * sizeof(uint64_t);
	if (!in_system_call)
		ptrace(PTRACE_GETREGSET, thread->tid, (void *)NT_X86_XSTATE, &vector);
	/* Unlike most calls, epoll_wait and a few others fail after a stop. */
	if (in_system_call && (int64_t)words[offsetof(struct user_regs_struct, rax) / 8] == -EINTR)
		ptrace(PTRACE_POKEUSER, thread->tid, (void *)offsetof(struct user_regs_struct, rax),
		       (void *)-(long)RESTART_UNLESS_HANDLED);
#elif defined(__aarch64__)
	thread->stack_pointer = thread->registers[offsetof(struct user_regs_struct, sp) / 8];
#endif
}

/* False if it has ended. Its status is left for whoever reaps it, and a main thread that ends
 * before the others gives none. */
static bool await_stop(int pid, struct stopped_thread *thread)
{
	for (struct process_stat task;;
	     nanosleep(&(struct timespec){ .tv_nsec = 20 * NS_PER_US }, NULL)) {
		siginfo_t info = { 0 };
		if (waitid(P_PID, (id_t)thread->tid, &info,
			   WSTOPPED | WEXITED | WNOWAIT | WNOHANG | __WALL) != 0)
			return false;
		if (info.si_pid && info.si_code == CLD_TRAPPED) {
			thread->signal = info.si_status >> 8 ? 0 : info.si_status;
			read_registers(thread);
			return true;
		}
		if (!read_living_thread(pid, thread->tid, &task))
			return false;
	}
}

static bool is_stopped(const struct stopped_threads *threads, int tid)
{
	for (size_t i = 0; i < threads->count; i++) {
		if (threads->each[i].tid == tid)
			return true;
	}
	return false;
}

/* One that waits in the kernel beyond the reach of signals, as in vfork, might never stop. */
static enum stop_outcome interrupt(struct stopped_threads *threads, int pid,
				   const struct process_stat *task)
{
	struct process_stat again;
	if (task->state == 'D')
		return THREADS_NOT_NOW;
	if (ptrace(PTRACE_SEIZE, task->pid, NULL, NULL) != 0)
		return read_living_thread(pid, task->pid, &again) ? THREADS_REFUSED
								  : THREADS_STOPPED;
	ptrace(PTRACE_INTERRUPT, task->pid, NULL, NULL);
	ARRAY_ADD(threads->each, threads->count)->tid = task->pid;
	return THREADS_STOPPED;
}

/* A thread may start another before it stops, so the list is read until it has no new one. */
enum stop_outcome threads_stop(struct stopped_threads *threads, int pid)
{
	for (;;) {
		size_t count, first = threads->count;
		AUTO_FREE struct process_stat *tasks = list_threads(pid, &count);
		enum stop_outcome outcome = THREADS_STOPPED;
		for (size_t i = 0; i < count && outcome == THREADS_STOPPED; i++) {
			if (!is_stopped(threads, tasks[i].pid))
				outcome = interrupt(threads, pid, &tasks[i]);
		}
		for (size_t i = first; i < threads->count; i++) {
			if (!await_stop(pid, &threads->each[i]))
				threads->each[i].tid = 0;
		}
		if (outcome != THREADS_STOPPED || threads->count == first)
			return outcome;
	}
}

void threads_resume(struct stopped_threads *threads)
{
	for (size_t i = 0; i < threads->count; i++) {
		if (threads->each[i].tid)
			ptrace(PTRACE_DETACH, threads->each[i].tid, NULL,
			       (void *)(long)threads->each[i].signal);
	}
	free(threads->each);
	*threads = (struct stopped_threads){ 0 };
}
