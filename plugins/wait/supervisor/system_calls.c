#include "plugins/wait/supervisor/system_calls.h"

#include <poll.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "lib/base/clock.h"
#include "plugins/wait/supervisor/futex.h"
#include "plugins/wait/supervisor/waited_files.h"

int64_t system_call_read_time(const struct task *task, uint64_t address)
{
	const uint64_t century_s = UINT64_C(100) * 365 * 24 * 3600;
	struct timespec time;
	if (!address ||
	    task_files_memory(&task->files, address, &time, sizeof time) != sizeof time ||
	    (uint64_t)time.tv_sec > century_s || time.tv_nsec < 0 || time.tv_nsec >= NS_PER_S)
		return 0;
	return time.tv_sec * NS_PER_S + time.tv_nsec;
}

int64_t system_call_read_deadline(const struct task *task, uint64_t address, clockid_t clock)
{
	int64_t time = system_call_read_time(task, address);
	if (!time || clock == CLOCK_MONOTONIC)
		return time;
	return clock == CLOCK_REALTIME || clock == CLOCK_BOOTTIME
		       ? time - clock_read_ns(clock) + clock_monotonic_ns()
		       : 0;
}

static int64_t from_milliseconds(uint64_t argument)
{
	return (int)argument > 0 ? (int)argument * NS_PER_MS : 0;
}

/* Only a signal ends a sleep early. */
static void describe_sleep(struct probe *probe, int64_t timeout_ns, int64_t deadline)
{
	probe->kind = WAIT_SLEEP;
	probe->timeout_ns = timeout_ns;
	probe->deadline = deadline;
	probe->wakers = (struct wakers){ .own_threads = true,
					 .children = true,
					 .outside = !timeout_ns && !deadline };
}

static bool describe_waiting_call(const struct task *task, const struct system_call *call,
				  struct probe *probe)
{
	const uint64_t *a = call->arguments;
	switch (call->number) {
	case SYS_nanosleep:
		describe_sleep(probe, system_call_read_time(task, a[0]), 0);
		return true;
	case SYS_clock_nanosleep:
		if (a[1] & TIMER_ABSTIME)
			describe_sleep(probe, 0, system_call_read_deadline(task, a[2], (int)a[0]));
		else
			describe_sleep(probe, system_call_read_time(task, a[2]), 0);
		return true;
	case SYS_wait4:
		probe->kind = WAIT_CHILD;
		probe->wakers.tid = (int)a[0] > 0 ? (int)a[0] : 0;
		return true;
	case SYS_waitid:
		probe->kind = WAIT_CHILD;
		probe->wakers.tid = a[0] == P_PID ? (int)a[1] : 0;
		return true;
#ifdef SYS_vfork
	case SYS_vfork:
#endif
#ifdef SYS_clone3
	case SYS_clone3:
#endif
	case SYS_clone:
		probe->kind = WAIT_CHILD;
		probe->is_vfork = true;
		return true;
#ifdef SYS_pause
	case SYS_pause:
#endif
	case SYS_rt_sigtimedwait:
	case SYS_rt_sigsuspend:
		probe->kind = WAIT_SIGNAL;
		probe->wakers = (struct wakers){ .any_thread = true, .children = true };
		if (call->number == SYS_rt_sigtimedwait)
			probe->timeout_ns = system_call_read_time(task, a[2]);
		return true;
	case SYS_semop:
	case SYS_semtimedop:
	case SYS_msgrcv:
	case SYS_msgsnd:
	case SYS_mq_timedreceive:
	case SYS_mq_timedsend:
	case SYS_restart_syscall:
		probe->kind = WAIT_SYSTEM_CALL;
		probe->wakers = (struct wakers){ .any_thread = true, .outside = true };
		return true;
	default:
		return false;
	}
}

static bool describe_file_call(struct file_wait *wait, const struct system_call *call)
{
	const uint64_t *a = call->arguments;
	switch (call->number) {
	case SYS_read:
	case SYS_readv:
	case SYS_pread64:
	case SYS_preadv:
	case SYS_recvfrom:
	case SYS_recvmsg:
	case SYS_recvmmsg:
	case SYS_accept:
	case SYS_accept4:
	case SYS_getdents64:
		file_wait_on_one(wait, (int)a[0], POLLIN);
		return true;
	case SYS_write:
	case SYS_writev:
	case SYS_pwrite64:
	case SYS_pwritev:
	case SYS_sendto:
	case SYS_sendmsg:
	case SYS_sendmmsg:
	case SYS_sendfile:
	case SYS_vmsplice:
	case SYS_connect:
	case SYS_ftruncate:
	case SYS_fallocate:
		file_wait_on_one(wait, (int)a[0], POLLOUT);
		return true;
	case SYS_splice:
		file_wait_on_one(wait, (int)a[0], POLLIN);
		file_wait_on_one(wait, (int)a[2], POLLOUT);
		return true;
	case SYS_fsync:
	case SYS_fdatasync:
	case SYS_syncfs:
	case SYS_sync_file_range:
		file_wait_on_one(wait, (int)a[0], POLLOUT);
		wait->probe->kind = WAIT_SYNC;
		return true;
	case SYS_flock:
	case SYS_fcntl:
		file_wait_on_one(wait, (int)a[0], POLLOUT);
		wait->probe->kind = WAIT_FILE_LOCK;
		wait->probe->wakers.any_thread = true;
		return true;
	default:
		return false;
	}
}

static bool describe_poll(struct file_wait *wait, const struct system_call *call)
{
	const uint64_t *a = call->arguments;
	int64_t *timeout_ns = &wait->probe->timeout_ns;
	switch (call->number) {
#ifdef SYS_poll
	case SYS_poll:
		*timeout_ns = from_milliseconds(a[2]);
		file_wait_on_poll(wait, a[0], a[1]);
		return true;
	case SYS_select: {
		struct timeval time = { 0 };
		task_files_memory(&wait->task->files, a[4], &time, sizeof time);
		*timeout_ns = (int32_t)time.tv_sec * NS_PER_S + (int32_t)time.tv_usec * NS_PER_US;
		file_wait_on_select(wait, (int)a[0], a[1], a[2]);
		return true;
	}
	case SYS_epoll_wait:
#endif
	case SYS_epoll_pwait:
		*timeout_ns = from_milliseconds(a[3]);
		file_wait_on_epoll(wait, (int)a[0]);
		return true;
#ifdef SYS_epoll_pwait2
	case SYS_epoll_pwait2:
		*timeout_ns = system_call_read_time(wait->task, a[3]);
		file_wait_on_epoll(wait, (int)a[0]);
		return true;
#endif
	case SYS_ppoll:
		*timeout_ns = system_call_read_time(wait->task, a[2]);
		file_wait_on_poll(wait, a[0], a[1]);
		return true;
	case SYS_pselect6:
		*timeout_ns = system_call_read_time(wait->task, a[4]);
		file_wait_on_select(wait, (int)a[0], a[1], a[2]);
		return true;
	default:
		return false;
	}
}

void system_call_describe(struct prober *prober, struct task *task, const struct system_call *call,
			  struct probe *probe)
{
	struct file_wait wait = { prober, task, probe };
	if (call->number == SYS_futex) {
		futex_describe(prober, task, call, probe);
	} else if (describe_poll(&wait, call)) {
		probe->wakers.children = true; /* by SIGCHLD */
		if (!wait.count)
			describe_sleep(probe, probe->timeout_ns, 0);
	} else if (!describe_file_call(&wait, call) && !describe_waiting_call(task, call, probe)) {
		probe->kind = call->number < 0 ? WAIT_PAGE_FAULT : WAIT_SYSTEM_CALL;
		probe->wakers.outside = true;
	}
}
