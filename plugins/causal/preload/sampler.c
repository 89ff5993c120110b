#include "plugins/causal/preload/sampler.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "lib/perfevent/event.h"

enum { TIMER_TAG = 0x63617573 };

/* It fires only in user mode, so it interrupts no system call. The mapping keeps the event alive
 * with no descriptor that the program could close or run short of. */
static void *open_event(int64_t period_ns)
{
	struct perf_event_attr attr = perfevent_attr(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK);
	attr.sample_period = (uint64_t)period_ns;
	attr.disabled = false;
	int fd = perfevent_open(&attr, 0, -1);
	if (fd < 0)
		return NULL;
	struct f_owner_ex owner = { F_OWNER_TID, (pid_t)syscall(SYS_gettid) };
	void *page = MAP_FAILED;
	if (fcntl(fd, F_SETOWN_EX, &owner) == 0 && fcntl(fd, F_SETSIG, SAMPLER_SIGNAL) == 0 &&
	    fcntl(fd, F_SETFL, O_ASYNC) == 0)
		page = mmap(NULL, (size_t)getpagesize(), PROT_READ, MAP_SHARED, fd, 0);
	syscall(SYS_close, fd);
	return page == MAP_FAILED ? NULL : page;
}

/* It fires only at the kernel's tick, and its overruns tell how many periods have passed. */
static bool open_timer(int *timer, int64_t period_ns)
{
	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID,
				  .sigev_signo = SAMPLER_SIGNAL,
				  .sigev_value.sival_int = TIMER_TAG };
	event._sigev_un._tid = (pid_t)syscall(SYS_gettid);
	if (syscall(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, &event, timer) != 0)
		return false;
	struct itimerspec every = { clock_timespec(period_ns), clock_timespec(period_ns) };
	syscall(SYS_timer_settime, *timer, 0, &every, NULL);
	return true;
}

void sampler_start(struct sampler *sampler, struct board *board)
{
	*sampler = (struct sampler){ 0 };
	if (!board->timer_only)
		sampler->event_page = open_event(board->period_ns);
	if (sampler->event_page)
		return;
	sampler->has_timer = open_timer(&sampler->timer, board->period_ns);
	board->tally.timer_threads++;
}

void sampler_stop(struct sampler *sampler)
{
	if (sampler->event_page)
		munmap(sampler->event_page, (size_t)getpagesize());
	if (sampler->has_timer)
		syscall(SYS_timer_delete, sampler->timer);
	*sampler = (struct sampler){ 0 };
}

uint32_t sampler_periods(const siginfo_t *info)
{
	if (info->si_code == SI_TIMER && info->si_value.sival_int == TIMER_TAG)
		return 1 + (uint32_t)info->si_overrun;
	return info->si_code == POLL_IN;
}
