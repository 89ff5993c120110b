#include "lib/sampler/timer/timer.h"

#include <errno.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/sampler/timer/report.h"

static int64_t period_ns, tick_ns;
static pthread_key_t at_thread_exit;

static INJECT_THREAD_LOCAL struct {
	int timer;
	bool sampled;
	int64_t counted_ns; /* the CPU clock at the last sample */
} self;

/* Timers fire only at the scheduler's ticks, and after a system call has ended, so a sample stands
 * for the CPU time since the last. The first also stands for the time after the thread's last. */
static uint64_t take_weight(void)
{
	int64_t now = clock_read_ns(CLOCK_THREAD_CPUTIME_ID), weight = now - self.counted_ns;
	int64_t usual = period_ns > tick_ns ? period_ns : tick_ns;
	if (!self.sampled && weight < usual)
		weight = usual;
	self.sampled = true;
	self.counted_ns = now;
	return weight;
}

static void on_signal(int signal_number, siginfo_t *info, void *context)
{
	if (info->si_code != SI_TIMER || info->si_value.sival_ptr != &period_ns) {
		signals_pass_on(info, context);
		return;
	}
	int saved = errno;
	report_sample(context, take_weight());
	errno = saved;
}

/* Anywhere in the period, so that a short thread has its fair chance of a sample. */
static int64_t first_expiry_ns(void)
{
	uint64_t scattered = clock_monotonic_ns() * UINT64_C(0x9e3779b97f4a7c15) >> 16;
	return 1 + (period_ns > tick_ns ? scattered % (period_ns - tick_ns) : 0);
}

void timer_start_thread(void)
{
	int saved = errno;
	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID,
				  .sigev_signo = TIMER_SIGNAL,
				  .sigev_value.sival_ptr = &period_ns,
				  ._sigev_un._tid = syscall(SYS_gettid) };
	struct itimerspec times = { clock_timespec(period_ns), clock_timespec(first_expiry_ns()) };
	self.sampled = false;
	self.counted_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
	bool made = syscall(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &self.timer) == 0;
	pthread_setspecific(at_thread_exit, made ? &self : NULL);
	if (made) {
		signals_unblock();
		syscall(SYS_timer_settime, self.timer, 0, &times, NULL);
	}
	errno = saved;
}

static void stop_thread(void *unused)
{
	syscall(SYS_timer_delete, self.timer);
}

static void start_image(void)
{
	report_new_process();
	timer_start_thread();
}

static void connect_to_sampler(void)
{
	int saved = errno;
	int64_t period = report_connect();
	struct timespec tick = { 0 };
	clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
	if (period > 0 && pthread_key_create(&at_thread_exit, stop_thread) == 0) {
		period_ns = period;
		tick_ns = tick.tv_nsec;
		signals_take_over(on_signal);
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
INJECT_EXPORT int dlclose(void *handle)
{
	int result = NEXT(dlclose)(handle);
	report_code_unmapped();
	return result;
}
