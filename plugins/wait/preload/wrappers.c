/* Wraps the calls by which threads wait for each other, and reports those that have to wait or
 * that end a wait. A lock that nobody else wants costs no message. No wrapper makes a system call
 * of its own, or changes how long the call takes. */
#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdarg.h>
#include <sys/mman.h>

#include "lib/base/clock.h"
#include "lib/inject/wrap.h"
#include "plugins/wait/log.h"
#include "plugins/wait/preload/channel.h"

#define CALLER ((uintptr_t)__builtin_return_address(0))

typedef const struct timespec *when;

static struct call_channel *channel;

__attribute__((constructor)) static void open_channel(void)
{
	int saved = errno;
	wrap_find_all();
	const char *path = getenv(CALLS_VARIABLE);
	int fd = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
	if (fd >= 0) {
		void *memory = MAP_FAILED;
		if (lseek(fd, 0, SEEK_END) == sizeof *channel)
			memory = mmap(NULL, sizeof *channel, PROT_READ | PROT_WRITE, MAP_SHARED, fd,
				      0);
		channel = memory == MAP_FAILED ? NULL : memory;
		close(fd);
	}
	errno = saved;
}

/* The id of a thread's CPU clock holds its thread id, which libc keeps right across a fork. */
static int own_tid(void)
{
	clockid_t clock = 0;
	pthread_getcpuclockid(pthread_self(), &clock);
	return ~(clock >> 3);
}

static void report(struct call_message message)
{
	message.tid = own_tid();
	message.time = clock_monotonic_ns();
	uint64_t position = atomic_fetch_add(&channel->head, 1);
	channel->ring[position % CALLS_RING_SIZE].message = message;
	atomic_store_explicit(&channel->ring[position % CALLS_RING_SIZE].sequence, position + 1,
			      memory_order_release);
}

static _Atomic uint32_t *waiters_of(const void *object)
{
	return &channel->waiters[call_hash((uintptr_t)object)];
}

static void report_release(const void *object, uintptr_t caller)
{
	report((struct call_message){
		.step = CALL_RELEASES, .object = (uintptr_t)object, .caller = caller });
}

static void release(const void *object, uintptr_t caller)
{
	if (channel && atomic_load_explicit(waiters_of(object), memory_order_relaxed))
		report_release(object, caller);
}

static void release_mutex(pthread_mutex_t *mutex, uintptr_t caller)
{
#ifdef __GLIBC__
	/* Its own word also knows of the threads that wait for it inside pthread_cond_wait. */
	if (channel && (unsigned)__atomic_load_n(&mutex->__data.__lock, __ATOMIC_RELAXED) > 1)
		report_release(mutex, caller);
#else
	release(mutex, caller);
#endif
}

static void begin_wait(enum wait_kind kind, const void *object, pthread_mutex_t *mutex,
		       uintptr_t caller)
{
	if (mutex)
		release_mutex(mutex, caller);
	atomic_fetch_add(waiters_of(object), 1);
	report((struct call_message){ .step = CALL_BEGINS,
				      .kind = kind,
				      .object = (uintptr_t)object,
				      .mutex = (uintptr_t)mutex,
				      .caller = caller });
}

static void end_wait(const void *object)
{
	atomic_fetch_sub(waiters_of(object), 1);
	report((struct call_message){ .step = CALL_ENDS });
}

#define RETURN_AFTER_WAITING(kind, object, mutex, call) \
	if (!channel) \
		return call; \
	begin_wait(kind, object, mutex, CALLER); \
	__typeof__(call) result = call; \
	end_wait(object); \
	return result

#define WRAP_LOCKING(name, try, kind, parameters, arguments) \
	WRAP(int, name, parameters) \
	{ \
		if (wrap_is_finding && !wrapped_##name.next) \
			return 0; \
		int outcome = try(lock); \
		if (outcome != EBUSY) \
			return outcome; \
		RETURN_AFTER_WAITING(kind, lock, NULL, NEXT(name) arguments); \
	}

#define WRAP_LOCK(name, timed, clocked, try, kind, type) \
	WRAP_LOCKING(name, try, kind, (type * lock), (lock)) \
	WRAP_LOCKING(timed, try, kind, (type * lock, when end), (lock, end)) \
	WRAP_LOCKING(clocked, try, kind, (type * lock, clockid_t clock, when end), \
		     (lock, clock, end))

WRAP_LOCK(pthread_mutex_lock, pthread_mutex_timedlock, pthread_mutex_clocklock,
	  pthread_mutex_trylock, WAIT_MUTEX, pthread_mutex_t)
WRAP_LOCK(pthread_rwlock_rdlock, pthread_rwlock_timedrdlock, pthread_rwlock_clockrdlock,
	  pthread_rwlock_tryrdlock, WAIT_RWLOCK, pthread_rwlock_t)
WRAP_LOCK(pthread_rwlock_wrlock, pthread_rwlock_timedwrlock, pthread_rwlock_clockwrlock,
	  pthread_rwlock_trywrlock, WAIT_RWLOCK, pthread_rwlock_t)

WRAP(int, pthread_mutex_unlock, (pthread_mutex_t * mutex))
{
	if (wrap_is_finding && !wrapped_pthread_mutex_unlock.next)
		return 0;
	release_mutex(mutex, CALLER);
	return NEXT(pthread_mutex_unlock)(mutex);
}

#define WRAP_RELEASING(name, type) \
	WRAP(int, name, (type * object)) \
	{ \
		release(object, CALLER); \
		return NEXT(name)(object); \
	}

WRAP_RELEASING(pthread_rwlock_unlock, pthread_rwlock_t)
WRAP_RELEASING(pthread_cond_signal, pthread_cond_t)
WRAP_RELEASING(pthread_cond_broadcast, pthread_cond_t)
WRAP_RELEASING(sem_post, sem_t)

#define WRAP_CONDITION(name, parameters, arguments) \
	WRAP(int, name, parameters) \
	{ \
		RETURN_AFTER_WAITING(WAIT_CONDITION, cond, mutex, NEXT(name) arguments); \
	}

WRAP_CONDITION(pthread_cond_wait, (pthread_cond_t * cond, pthread_mutex_t *mutex), (cond, mutex))
WRAP_CONDITION(pthread_cond_timedwait, (pthread_cond_t * cond, pthread_mutex_t *mutex, when end),
	       (cond, mutex, end))
WRAP_CONDITION(pthread_cond_clockwait,
	       (pthread_cond_t * cond, pthread_mutex_t *mutex, clockid_t clock, when end),
	       (cond, mutex, clock, end))

#define WRAP_SEMAPHORE(name, parameters, arguments) \
	WRAP(int, name, parameters) \
	{ \
		int value = 0; \
		if (sem_getvalue(semaphore, &value) == 0 && value > 0) \
			return NEXT(name) arguments; \
		RETURN_AFTER_WAITING(WAIT_SEMAPHORE, semaphore, NULL, NEXT(name) arguments); \
	}

WRAP_SEMAPHORE(sem_wait, (sem_t * semaphore), (semaphore))
WRAP_SEMAPHORE(sem_timedwait, (sem_t * semaphore, when end), (semaphore, end))
WRAP_SEMAPHORE(sem_clockwait, (sem_t * semaphore, clockid_t clock, when end),
	       (semaphore, clock, end))

/* The last to arrive is the one that releases the others. */
WRAP(int, pthread_barrier_wait, (pthread_barrier_t * barrier))
{
	release(barrier, CALLER);
	RETURN_AFTER_WAITING(WAIT_BARRIER, barrier, NULL, NEXT(pthread_barrier_wait)(barrier));
}

/* Without perf events nothing else says which thread made a new one. */
WRAP(int, pthread_create,
     (pthread_t * thread, const pthread_attr_t *attributes, void *(*run)(void *), void *argument))
{
	if (channel)
		report((struct call_message){ .step = CALL_CREATES });
	return NEXT(pthread_create)(thread, attributes, run, argument);
}

/* Rust's locks and C++20's atomic waits call the kernel this way. */
WRAP(long, syscall, (long number, ...))
{
	long a[6];
	va_list list;
	va_start(list, number);
	for (size_t i = 0; i < 6; i++)
		a[i] = va_arg(list, long);
	va_end(list);
	int operation = number == SYS_futex ? (int)a[1] & FUTEX_CMD_MASK : -1;
	const void *word = (const void *)a[0];
	if (operation == FUTEX_WAKE || operation == FUTEX_WAKE_BITSET)
		release(word, CALLER);
	if (operation != FUTEX_WAIT && operation != FUTEX_WAIT_BITSET)
		return NEXT(syscall)(number, a[0], a[1], a[2], a[3], a[4], a[5]);
	RETURN_AFTER_WAITING(WAIT_FUTEX, word, NULL,
			     NEXT(syscall)(number, a[0], a[1], a[2], a[3], a[4], a[5]));
}
