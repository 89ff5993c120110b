#include "lib/perfevent/event.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

struct perf_event_attr perfevent_attr(uint32_t type, uint64_t config)
{
	return (struct perf_event_attr){ .size = sizeof(struct perf_event_attr),
					 .type = type,
					 .config = config,
					 .exclude_kernel = 1,
					 .exclude_hv = 1 };
}

int perfevent_open(const struct perf_event_attr *attr, int pid, int cpu)
{
	int saved = errno;
	struct perf_event_attr copy = *attr; /* on E2BIG the kernel writes to it */
	int fd = syscall(SYS_perf_event_open, &copy, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	if (fd < 0)
		fd = -errno;
	errno = saved;
	return fd;
}

int perfevent_probe(const struct perf_event_attr *attr)
{
	struct perf_event_attr probe =
		attr ? *attr : perfevent_attr(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK);
	probe.disabled = 1;
	int fd = perfevent_open(&probe, 0, -1);
	if (fd < 0)
		return fd;
	close(fd);
	return 0;
}

bool perfevent_is_denial(int failure)
{
	return failure == -EACCES || failure == -EPERM || failure == -ENOSYS;
}
