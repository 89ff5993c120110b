#include "plugins/causal/preload/time_account.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

/* How long the thread has waited for a CPU: the second figure of its schedstat. */
static int64_t read_queued_ns(int64_t otherwise)
{
	char text[96] = "";
	long fd =
		syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return otherwise;
	syscall(SYS_read, fd, text, sizeof text - 1);
	syscall(SYS_close, fd);
	const char *second = strchr(text, ' ');
	return second ? strtoll(second, NULL, 10) : otherwise;
}

static struct time_account read_clocks(int64_t queued_before_ns)
{
	return (struct time_account){ .real_ns = clock_monotonic_ns(),
				      .running_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID),
				      .queued_ns = read_queued_ns(queued_before_ns) };
}

void account_start(struct time_account *account)
{
	*account = read_clocks(0);
	account->mark = account_read_mark();
}

static long read_switches(void)
{
	struct rusage usage = { 0 };
	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw + usage.ru_nivcsw;
}

struct account_mark account_read_mark(void)
{
	struct account_mark mark = { .switches_before = read_switches() };
	mark.running_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
	mark.real_ns = clock_monotonic_ns();
	mark.switches_after = read_switches();
	return mark;
}

void account_advance(struct time_account *account, struct account_mark mark)
{
	if (mark.switches_after == account->mark.switches_before)
		account->stolen_ns += mark.real_ns - account->mark.real_ns -
				      (mark.running_ns - account->mark.running_ns);
	account->mark = mark;
}

void account_report(struct time_account *account, struct tally *tally)
{
	struct time_account now = read_clocks(account->queued_ns);
	int64_t running = now.running_ns - account->running_ns;
	int64_t stolen = account->stolen_ns > 0 ? account->stolen_ns : 0;
	int64_t queued = now.queued_ns - account->queued_ns + stolen;
	int64_t unexplained =
		now.real_ns - account->real_ns - running - queued - account->explained_ns;
	tally->running_ns += running;
	tally->queued_ns += queued;
	/* Below zero where a known wait also ran or queued. */
	if (unexplained > 0)
		tally->unexplained_ns += unexplained;
	now.mark = account->mark;
	*account = now;
}
