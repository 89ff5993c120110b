#include "plugins/causal/preload/audit.h"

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

static struct audit read_clocks(int64_t queued_before_ns)
{
	return (struct audit){ .real_ns = clock_monotonic_ns(),
			       .running_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID),
			       .queued_ns = read_queued_ns(queued_before_ns) };
}

void audit_start(struct audit *audit)
{
	*audit = read_clocks(0);
	audit->mark = audit_read_mark();
}

static long read_switches(void)
{
	struct rusage usage = { 0 };
	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw + usage.ru_nivcsw;
}

struct audit_mark audit_read_mark(void)
{
	struct audit_mark mark = { .switches_before = read_switches() };
	mark.running_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
	mark.real_ns = clock_monotonic_ns();
	mark.switches_after = read_switches();
	return mark;
}

void audit_advance(struct audit *audit, struct audit_mark mark)
{
	if (mark.switches_after == audit->mark.switches_before)
		audit->stolen_ns += mark.real_ns - audit->mark.real_ns -
				    (mark.running_ns - audit->mark.running_ns);
	audit->mark = mark;
}

void audit_report(struct audit *audit, struct tally *tally)
{
	struct audit now = read_clocks(audit->queued_ns);
	int64_t running = now.running_ns - audit->running_ns;
	int64_t stolen = audit->stolen_ns > 0 ? audit->stolen_ns : 0;
	int64_t queued = now.queued_ns - audit->queued_ns + stolen;
	int64_t unexplained = now.real_ns - audit->real_ns - running - queued - audit->explained_ns;
	tally->running_ns += running;
	tally->queued_ns += queued;
	/* Below zero where a known wait also ran or queued. */
	if (unexplained > 0)
		tally->unexplained_ns += unexplained;
	now.mark = audit->mark;
	*audit = now;
}
