/* Locks, condition variables, barriers, semaphores and futex calls. */
#include <pthread.h>
#include <semaphore.h>
#include <stdarg.h>
#include <threads.h>

#include "plugins/causal/preload/condition_waits.h"
#include "plugins/causal/preload/wrap.h"

typedef const struct timespec *when;

/* Only a lock that is found taken costs the bookkeeping of a wait. */
WRAP(int, pthread_mutex_lock, (pthread_mutex_t * mutex))
{
	if (wrap_is_finding && !wrapped_pthread_mutex_lock.next)
		return 0;
	if (!pacer_is_ready(&runtime_pacer))
		return NEXT(pthread_mutex_lock)(mutex);
	runtime_settle();
	int outcome = pthread_mutex_trylock(mutex);
	if (outcome != EBUSY)
		return outcome;
	RETURN_AFTER_BLOCKING(NEXT(pthread_mutex_lock)(mutex), true);
}

WRAP(int, pthread_mutex_unlock, (pthread_mutex_t * mutex))
{
	if (wrap_is_finding && !wrapped_pthread_mutex_unlock.next)
		return 0;
	runtime_settle();
	return NEXT(pthread_mutex_unlock)(mutex);
}

/* After a timeout the thread owes all that arose meanwhile. It pays without the mutex, which would
 * hold up the very threads that are meant to get ahead. */
static int end_timed_wait(int64_t since_ns, int outcome, const void *cond, pthread_mutex_t *mutex)
{
	bool timed_out = outcome == ETIMEDOUT;
	if (!timed_out || !pacer_owes(&runtime_pacer)) {
		runtime_after_block(since_ns, !timed_out);
		return outcome;
	}
	struct condition_wait waiter = condition_wait_begin(cond);
	bool unlocked = NEXT(pthread_mutex_unlock)(mutex) == 0;
	bool woken = condition_wait_finish(waiter);
	runtime_after_block(since_ns, woken);
	int failure = unlocked ? wrapper_pthread_mutex_lock(mutex) : 0;
	return failure || woken ? failure : outcome;
}

WRAP(int, pthread_cond_timedwait, (pthread_cond_t * cond, pthread_mutex_t *mutex, when end))
{
	int64_t since_ns = runtime_before_block();
	return end_timed_wait(since_ns, NEXT(pthread_cond_timedwait)(cond, mutex, end), cond,
			      mutex);
}

WRAP(int, pthread_cond_clockwait,
     (pthread_cond_t * cond, pthread_mutex_t *mutex, clockid_t clock, when end))
{
	int64_t since_ns = runtime_before_block();
	return end_timed_wait(since_ns, NEXT(pthread_cond_clockwait)(cond, mutex, clock, end), cond,
			      mutex);
}

/* On Linux, C11's mutex is pthread's under another name. */
WRAP(int, cnd_timedwait, (cnd_t * cond, mtx_t *mutex, when end))
{
	int64_t since_ns = runtime_before_block();
	int outcome = NEXT(cnd_timedwait)(cond, mutex, end);
	if (outcome != thrd_timedout) {
		runtime_after_block(since_ns, outcome == thrd_success);
		return outcome;
	}
	return end_timed_wait(since_ns, ETIMEDOUT, cond, (pthread_mutex_t *)mutex) ? thrd_timedout
										   : thrd_success;
}

#define WRAP_SIGNALLING(name, type) \
	WRAP(int, name, (type * cond)) \
	{ \
		runtime_settle(); \
		condition_wake(cond); \
		return NEXT(name)(cond); \
	}

static bool futex_waits(long operation)
{
	switch (operation & FUTEX_CMD_MASK) {
	case FUTEX_WAIT:
	case FUTEX_WAIT_BITSET:
	case FUTEX_WAIT_REQUEUE_PI:
	case FUTEX_LOCK_PI:
		return true;
	default:
		return false;
	}
}

typedef long (*system_call)(long number, ...);

/* Of the waits that do nothing else, one takes a length and the other a deadline. */
static long wait_again(system_call call, const long *a, const struct overtime *overtime)
{
	bool has_deadline = (a[1] & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET;
	struct timespec end = overtime_end(overtime, a[1] & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME
										 : CLOCK_MONOTONIC);
	long result = call(SYS_futex, a[0], a[1], a[2], has_deadline ? &end : &overtime->length,
			   a[4], a[5]);
	return result < 0 && errno == EAGAIN ? 0 : result; /* it was woken between two rounds */
}

static bool futex_only_waits(long operation)
{
	long command = operation & FUTEX_CMD_MASK;
	return command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET;
}

/* C++'s atomic waits and Rust's locks come this way. Like libc, it passes on six arguments however
 * many were given. */
WRAP(long, syscall, (long number, ...))
{
	va_list list;
	long a[6];
	va_start(list, number);
	for (int i = 0; i < 6; i++)
		a[i] = va_arg(list, long);
	va_end(list);
	if (number == SYS_futex && futex_waits((int)a[1])) {
		RETURN_AFTER_WAIT(runtime_before_block,
				  NEXT(syscall)(number, a[0], a[1], a[2], a[3], a[4], a[5]),
				  result < 0 && errno == ETIMEDOUT && futex_only_waits((int)a[1]),
				  wait_again(NEXT(syscall), a, &overtime), result == 0);
	}
	if (number == SYS_futex)
		runtime_settle();
	return NEXT(syscall)(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}

void wrap_bare_futex(_Atomic uint32_t *word, int operation, uint32_t value, when limit)
{
	NEXT(syscall)(SYS_futex, word, operation, value, limit, NULL, 0);
}

/* As an argument, which lives until the call returns. */
#define REAL_TIME_END ((struct timespec[]){ overtime_end(&overtime, CLOCK_REALTIME) })

/* clang-format off */
WRAP_BLOCKING(int, pthread_mutex_timedlock, (pthread_mutex_t *m, when end), (m, end), result == 0)
WRAP_BLOCKING(int, pthread_mutex_clocklock, (pthread_mutex_t *m, clockid_t clock, when end),
	      (m, clock, end), result == 0)

WRAP_BLOCKING(int, pthread_cond_wait, (pthread_cond_t *c, pthread_mutex_t *m), (c, m), true)
WRAP_SIGNALLING(pthread_cond_signal, pthread_cond_t)
WRAP_SIGNALLING(pthread_cond_broadcast, pthread_cond_t)
WRAP_BLOCKING(int, pthread_barrier_wait, (pthread_barrier_t *b), (b), true)

WRAP_BLOCKING(int, pthread_rwlock_rdlock, (pthread_rwlock_t *l), (l), true)
WRAP_BLOCKING(int, pthread_rwlock_wrlock, (pthread_rwlock_t *l), (l), true)
WRAP_BLOCKING(int, pthread_rwlock_timedrdlock, (pthread_rwlock_t *l, when end), (l, end), result == 0)
WRAP_BLOCKING(int, pthread_rwlock_timedwrlock, (pthread_rwlock_t *l, when end), (l, end), result == 0)
WRAP_BLOCKING(int, pthread_rwlock_clockrdlock, (pthread_rwlock_t *l, clockid_t clock, when end),
	      (l, clock, end), result == 0)
WRAP_BLOCKING(int, pthread_rwlock_clockwrlock, (pthread_rwlock_t *l, clockid_t clock, when end),
	      (l, clock, end), result == 0)
WRAP_WAKING(int, pthread_rwlock_unlock, (pthread_rwlock_t *l), (l))
WRAP_WAKING(int, pthread_spin_unlock, (pthread_spinlock_t *l), (l))

WRAP_BLOCKING(int, sem_wait, (sem_t *s), (s), result == 0)
WRAP_TIMED(runtime_before_block, int, sem_timedwait, (sem_t *s, when end), (s, end),
	   result < 0 && errno == ETIMEDOUT, NEXT(sem_timedwait)(s, REAL_TIME_END), result == 0)
WRAP_TIMED(runtime_before_block, int, sem_clockwait, (sem_t *s, clockid_t clock, when end),
	   (s, clock, end), result < 0 && errno == ETIMEDOUT,
	   NEXT(sem_timedwait)(s, REAL_TIME_END), result == 0)
WRAP_WAKING(int, sem_post, (sem_t *s), (s))

WRAP_BLOCKING(int, mtx_lock, (mtx_t *m), (m), true)
WRAP_BLOCKING(int, mtx_timedlock, (mtx_t *m, when end), (m, end), result == thrd_success)
WRAP_WAKING(int, mtx_unlock, (mtx_t *m), (m))
WRAP_BLOCKING(int, cnd_wait, (cnd_t *c, mtx_t *m), (c, m), true)
WRAP_SIGNALLING(cnd_signal, cnd_t)
WRAP_SIGNALLING(cnd_broadcast, cnd_t)
/* clang-format on */
