/* When heaptrack stops recording, and when its thread ends. */
#include <pthread.h>
#include <stdatomic.h>
#include <sys/stat.h>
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

bool has_other_threads(void)
{
	enum { LINKS_WITH_ONE_THREAD = 3 };
	int saved = errno;
	struct stat tasks;
	bool has_others =
		stat("/proc/self/task", &tasks) != 0 || tasks.st_nlink > LINKS_WITH_ONE_THREAD;
	errno = saved;
	return has_others;
}

/* heaptrack starts a thread that only writes the time, for the charts of its viewer. A program can
 * see it, and would never end by pthread_exit. So it ends at its first pause, where it holds no
 * lock. A shorter sleep is a wait for the lock. */
static _Atomic long timer_tid;
static atomic_bool libraries_are_ready;
enum { PAUSE_NS = 1000000 };

WRAP(int, nanosleep, (const struct timespec *duration, struct timespec *left))
{
	if (is_in_heaptrack(__builtin_return_address(0)) && duration->tv_nsec >= PAUSE_NS) {
		timer_tid = syscall(SYS_gettid);
		/* pthread_exit calls dlopen, which would race the main thread to start them. */
		while (!libraries_are_ready)
			NEXT(nanosleep)(&(struct timespec){ .tv_nsec = PAUSE_NS }, NULL);
		pthread_exit(NULL);
	}
	return NEXT(nanosleep)(duration, left);
}

__attribute__((constructor)) static void await_end_of_timer(void)
{
	enum { TRIES = 5000 };
	libraries_are_ready = true;
	int saved = errno;
	for (int i = 0; i < TRIES && has_other_threads() &&
			(!timer_tid || syscall(SYS_tgkill, getpid(), timer_tid, 0) == 0);
	     i++)
		NEXT(nanosleep)(&(struct timespec){ .tv_nsec = PAUSE_NS }, NULL);
	errno = saved;
}
