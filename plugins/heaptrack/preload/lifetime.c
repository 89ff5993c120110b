/* When heaptrack stops recording, and when its thread ends. */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <time.h>

#include "plugins/heaptrack/preload/shim.h"

INJECT_THREAD_LOCAL bool heaptrack_has_stopped;

static void note_stop(void *unused)
{
	heaptrack_has_stopped = true;
}

/* A handler that belongs to heaptrack's library would run with that library's destructors, before
 * those of the program's libraries, whose blocks would look leaked. One with no owner runs last. */
WRAP(int, __cxa_atexit, (void (*handler)(void *), void *argument, void *owner))
{
	static atomic_bool has_registered;
	if (!is_in_heaptrack(owner))
		return NEXT(__cxa_atexit)(handler, argument, owner);
	if (!atomic_exchange(&has_registered, true))
		NEXT(__cxa_atexit)(note_stop, NULL, NULL);
	return NEXT(__cxa_atexit)(handler, argument, NULL);
}

/* heaptrack's thread only writes the time, for the charts of its viewer. Between two turns it
 * sleeps for milliseconds and holds no lock; a shorter sleep is a wait for the lock. */
static _Atomic long timer_tid;
static atomic_bool timer_must_end;

WRAP(int, nanosleep, (const struct timespec *duration, struct timespec *left))
{
	enum { NS_PER_MS = 1000000 };
	if (is_in_heaptrack(__builtin_return_address(0)) && duration->tv_nsec >= NS_PER_MS) {
		timer_tid = syscall(SYS_gettid);
		if (timer_must_end)
			pthread_exit(NULL);
	}
	return NEXT(nanosleep)(duration, left);
}

static void end_timer(void *unused)
{
	enum { TRIES = 5000 };
	static const struct timespec pause = { .tv_nsec = 1000000 };
	if (!notes_are_open() || atomic_exchange(&timer_must_end, true))
		return;
	int saved = errno;
	for (int i = 0;
	     i < TRIES && (!timer_tid || syscall(SYS_tgkill, getpid(), timer_tid, 0) == 0); i++)
		NEXT(nanosleep)(&pause, NULL);
	errno = saved;
}

/* If the main thread ends without calling exit, the process lasts as long as any thread does. */
__attribute__((constructor)) static void watch_main_thread(void)
{
	pthread_key_t key;
	if (pthread_key_create(&key, end_timer) == 0)
		pthread_setspecific(key, &timer_tid);
}

/* The kernel refuses some namespaces to a process of several threads. */
WRAP(int, unshare, (int flags))
{
	if (flags & (CLONE_NEWUSER | CLONE_THREAD | CLONE_SIGHAND | CLONE_VM))
		end_timer(NULL);
	return NEXT(unshare)(flags);
}

WRAP(int, setns, (int fd, int kind))
{
	if (kind != CLONE_NEWNET)
		end_timer(NULL);
	return NEXT(setns)(fd, kind);
}
