#include "lib/sampler/timer/timer.h"

#include <errno.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/sampler/timer/report.h"

/* The calling thread's CPUCLOCK_VIRT, for which libc has no name. */
#define CLOCK_THREAD_USER_TICKS ((clockid_t)-3)

static int64_t period_ns, tick_ns;
static pthread_key_t at_thread_exit;

static INJECT_THREAD_LOCAL struct {
	int timer;
	bool has_timer, sampled;
	int64_t counted_ns; /* the CPU clock at the last sample */
	int64_t user_ns; /* and the part of it that ticks have found in user mode */
} self;

/* Timers fire only at the scheduler's ticks, and after a system call has ended, so a sample stands
 * for the CPU time since the last. The first also stands for the time after the thread's last. */
static uint64_t take_weight(void)
{
	int64_t now = clock_read_ns(CLOCK_THREAD_CPUTIME_ID), weight = now - self.counted_ns;
	int64_t usual = period_ns > tick_ns ? period_ns : tick_ns;
	/* Ticks in user mode that brought no sample found the signal blocked, as by a raw system
	 * call. That time was not spent here, and is left unsampled. */
	int64_t user_ns = clock_read_ns(CLOCK_THREAD_USER_TICKS);
	bool was_blocked = user_ns - self.user_ns > 2 * (usual + tick_ns);
	self.user_ns = user_ns;
	if (was_blocked || (!self.sampled && weight < usual))
		weight = usual;
	self.sampled = true;
	self.counted_ns = now;
	return weight;
}

static bool take_sample(const siginfo_t *info, const void *context)
{
	if (!sampling_timer_periods(info))
		return false;
	int saved = errno;
	uint64_t weight = take_weight();
	if (context)
		report_sample(context, weight);
	errno = saved;
	return true;
}

/* Anywhere in the period, so that a short thread has its fair chance of a sample. */
static int64_t first_expiry_ns(void)
{
	uint64_t scattered = clock_monotonic_ns() * UINT64_C(0x9e3779b97f4a7c15) >> 16;
	return 1 + (period_ns > tick_ns ? scattered % (period_ns - tick_ns) : 0);
}

static void pause_thread(bool paused)
{
	if (self.has_timer)
		sampling_timer_stop(self.timer);
	self.counted_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
	self.user_ns = clock_read_ns(CLOCK_THREAD_USER_TICKS);
	self.has_timer = !paused && sampling_timer_start(&self.timer, first_expiry_ns(), period_ns);
}

void timer_start_thread(void)
{
	int saved = errno;
	self.has_timer = self.sampled = false;
	pthread_setspecific(at_thread_exit, &self);
	pause_thread(false);
	sampling_signal_adopt_thread();
	errno = saved;
}

static void stop_thread(void *unused)
{
	pause_thread(true);
}

static void start_image(void)
{
	report_new_process();
	timer_start_thread();
}

static void connect_to_sampler(void)
{
	static const struct sampling_calls calls = { take_sample, pause_thread,
						     .on_alternate_stack = true };
	int saved = errno;
	wrap_find_all();
	int64_t period = report_connect();
	struct timespec tick = { 0 };
	clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
	if (period > 0 && pthread_key_create(&at_thread_exit, stop_thread) == 0) {
		period_ns = period;
		tick_ns = tick.tv_nsec;
		sampling_signal_install(&calls);
		pthread_atfork(NULL, NULL, start_image);
		start_image();
	}
	errno = saved;
}

bool timer_start_process(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, connect_to_sampler);
	return period_ns > 0;
}

__attribute__((constructor)) static void on_load(void)
{
	timer_start_process();
}

/* Another library of the same size may take this one's place before the next sample. */
WRAP(int, dlclose, (void *handle))
{
	int result = NEXT(dlclose)(handle);
	report_code_unmapped();
	return result;
}

#define WRAP_SIGNAL_WAIT(name, parameters, arguments) \
	WRAP(int, name, parameters) \
	{ \
		int result = NEXT(name) arguments; \
		sampling_signal_resume(); \
		return result; \
	}

WRAP_SIGNAL_WAIT(sigwait, (const sigset_t *set, int *number), (set, number))
WRAP_SIGNAL_WAIT(sigwaitinfo, (const sigset_t *set, siginfo_t *info), (set, info))
WRAP_SIGNAL_WAIT(sigtimedwait, (const sigset_t *set, siginfo_t *info, const struct timespec *limit),
		 (set, info, limit))
