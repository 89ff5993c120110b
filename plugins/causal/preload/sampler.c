#include "plugins/causal/preload/sampler.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "lib/perfevent/event.h"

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
	if (fcntl(fd, F_SETOWN_EX, &owner) == 0 && fcntl(fd, F_SETSIG, SAMPLING_SIGNAL) == 0 &&
	    fcntl(fd, F_SETFL, O_ASYNC) == 0)
		page = mmap(NULL, (size_t)getpagesize(), PROT_READ, MAP_SHARED, fd, 0);
	syscall(SYS_close, fd);
	return page == MAP_FAILED ? NULL : page;
}

void sampler_start(struct sampler *sampler, struct board *board)
{
	*sampler = (struct sampler){ 0 };
	if (!board->timer_only)
		sampler->event_page = open_event(board->period_ns);
	if (sampler->event_page)
		return;
	sampler->has_timer =
		sampling_timer_start(&sampler->timer, board->period_ns, board->period_ns);
	board->tally.timer_threads++;
}

void sampler_stop(struct sampler *sampler)
{
	if (sampler->event_page)
		munmap(sampler->event_page, (size_t)getpagesize());
	if (sampler->has_timer)
		sampling_timer_stop(sampler->timer);
	*sampler = (struct sampler){ 0 };
}

uint32_t sampler_periods(const siginfo_t *info)
{
	return info->si_code == POLL_IN ? 1 : sampling_timer_periods(info);
}
