/* Starting and ending threads and processes, sleeping, and unloading code. */
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <threads.h>

#include "plugins/causal/preload/condition_waits.h"
#include "plugins/causal/preload/mappings.h"
#include "plugins/causal/preload/wrap.h"

struct launch {
	void *(*posix_routine)(void *);
	thrd_start_t c11_routine;
	void *argument;
	int64_t inherited_ns;
};

/* Not from malloc, because allocators start threads while they hold their locks. */
static struct launch *launch_new(struct launch wanted)
{
	if (!runtime_board)
		return NULL;
	struct launch *launch = mmap(NULL, sizeof *launch, PROT_READ | PROT_WRITE,
				     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (launch == MAP_FAILED)
		return NULL;
	runtime_settle();
	*launch = wanted;
	launch->inherited_ns =
		runtime_pacer.board ? runtime_pacer.local_ns : runtime_board->delay_ns;
	return launch;
}

static struct launch launch_arrive(void *page)
{
	struct launch launch = *(struct launch *)page;
	munmap(page, sizeof launch);
	runtime_adopt_thread(launch.inherited_ns);
	return launch;
}

static void *run_posix_thread(void *page)
{
	struct launch launch = launch_arrive(page);
	return launch.posix_routine(launch.argument);
}

static int run_c11_thread(void *page)
{
	struct launch launch = launch_arrive(page);
	return launch.c11_routine(launch.argument);
}

WRAP(int, pthread_create,
     (pthread_t * thread, const pthread_attr_t *attributes, void *(*routine)(void *),
      void *argument))
{
	runtime_start();
	struct launch *launch = launch_new((struct launch){ routine, NULL, argument });
	if (!launch)
		return NEXT(pthread_create)(thread, attributes, routine, argument);
	int failure = NEXT(pthread_create)(thread, attributes, run_posix_thread, launch);
	if (failure)
		munmap(launch, sizeof *launch);
	return failure;
}

WRAP(int, thrd_create, (thrd_t * thread, thrd_start_t routine, void *argument))
{
	runtime_start();
	struct launch *launch = launch_new((struct launch){ NULL, routine, argument });
	if (!launch)
		return NEXT(thrd_create)(thread, routine, argument);
	int outcome = NEXT(thrd_create)(thread, run_c11_thread, launch);
	if (outcome != thrd_success)
		munmap(launch, sizeof *launch);
	return outcome;
}

WRAP(int, dlclose, (void *handle))
{
	int failure = NEXT(dlclose)(handle);
	mappings_forget();
	return failure;
}

WRAP(int, kill, (pid_t pid, int number))
{
	runtime_before_signal();
	return NEXT(kill)(pid, number);
}

WRAP(int, pthread_kill, (pthread_t thread, int number))
{
	runtime_before_signal();
	return NEXT(pthread_kill)(thread, number);
}

/* A slot is no cancellation point, but the wait that its waiter goes back to is. */
WRAP(int, pthread_cancel, (pthread_t thread))
{
	runtime_settle();
	int failure = NEXT(pthread_cancel)(thread);
	condition_wake_all();
	return failure;
}

/* A forked child usually ends in this way, which runs no destructor and sends SIGCHLD. */
WRAP(void, _exit, (int status))
{
	runtime_before_signal();
	NEXT(_exit)(status);
}

WRAP(void, _Exit, (int status))
{
	runtime_before_signal();
	NEXT(_Exit)(status);
}

/* The signals that a program's own threads and children usually send. */
static bool signal_is_from_inside(int number)
{
	return number == SIGCHLD || number == SIGUSR1 || number == SIGUSR2;
}

typedef const struct timespec *when;

/* clang-format off */
WRAP_BLOCKING(int, pthread_join, (pthread_t t, void **value), (t, value), result == 0)
WRAP_BLOCKING(int, pthread_timedjoin_np, (pthread_t t, void **value, when end), (t, value, end),
	      result == 0)
WRAP_BLOCKING(int, pthread_clockjoin_np, (pthread_t t, void **value, clockid_t clock, when end),
	      (t, value, clock, end), result == 0)
WRAP_BLOCKING(int, thrd_join, (thrd_t t, int *value), (t, value), result == thrd_success)

WRAP_IDLING(pid_t, wait, (int *status), (status), result > 0)
WRAP_IDLING(pid_t, waitpid, (pid_t pid, int *status, int flags), (pid, status, flags), result > 0)
WRAP_IDLING(pid_t, wait3, (int *status, int flags, struct rusage *usage), (status, flags, usage),
	    result > 0)
WRAP_IDLING(pid_t, wait4, (pid_t pid, int *status, int flags, struct rusage *usage),
	    (pid, status, flags, usage), result > 0)
WRAP_IDLING(int, waitid, (idtype_t type, id_t id, siginfo_t *info, int flags),
	    (type, id, info, flags), result == 0)
WRAP_BLOCKING(int, system, (const char *command), (command), true)
WRAP_BLOCKING(int, pclose, (FILE *stream), (stream), true)

WRAP_IDLING(int, sigwait, (const sigset_t *set, int *number), (set, number),
	    result == 0 && signal_is_from_inside(*number))
WRAP_IDLING(int, sigwaitinfo, (const sigset_t *set, siginfo_t *info), (set, info),
	    signal_is_from_inside(result))
WRAP_TIMED(runtime_before_idling, int, sigtimedwait,
	   (const sigset_t *set, siginfo_t *info, when limit), (set, info, limit),
	   result < 0 && errno == EAGAIN, NEXT(sigtimedwait)(set, info, &overtime.length),
	   signal_is_from_inside(result))
/* Shells wait for their children in this way. */
WRAP_IDLING(int, sigsuspend, (const sigset_t *mask), (mask), true)
WRAP_IDLING(int, pause, (void), (), true)
/* clang-format on */

static int sleep_again(const struct overtime *overtime, struct timespec *left);

#define WRAP_SLEEP(type, name, parameters, arguments, again, interrupted) \
	WRAP_TIMED(runtime_before_idling, type, name, parameters, arguments, \
		   result == 0 && !errno, again, \
		   (interrupted) && runtime_was_signalled(since_ns, EINTR))

/* clang-format off */
WRAP_SLEEP(int, nanosleep, (when length, struct timespec *left), (length, left),
	   sleep_again(&overtime, left), failure == EINTR)
WRAP_SLEEP(int, clock_nanosleep, (clockid_t clock, int flags, when end, struct timespec *left),
	   (clock, flags, end, left),
	   sleep_again(&overtime, flags & TIMER_ABSTIME ? NULL : left) ? EINTR : 0, result == EINTR)
WRAP_SLEEP(int, thrd_sleep, (when length, struct timespec *left), (length, left),
	   sleep_again(&overtime, left), result == -1)
WRAP_SLEEP(int, usleep, (useconds_t length), (length), sleep_again(&overtime, NULL),
	   failure == EINTR)
WRAP_SLEEP(unsigned, sleep, (unsigned seconds), (seconds), (sleep_again(&overtime, NULL), 0U),
	   failure == EINTR)
/* clang-format on */

/* All that the program asked for has been slept, so an interruption leaves nothing. */
static int sleep_again(const struct overtime *overtime, struct timespec *left)
{
	int failure = NEXT(nanosleep)(&overtime->length, NULL);
	if (failure && left)
		*left = (struct timespec){ 0 };
	return failure;
}
