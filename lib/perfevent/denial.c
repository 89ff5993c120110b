#include "lib/perfevent/denial.h"

#include <errno.h>
#include <string.h>
#include <sys/prctl.h>

#include "lib/base/file.h"
#include "lib/perfevent/event.h"

struct perfevent_policy perfevent_policy(void)
{
	AUTO_TEXT struct text level = { 0 };
	bool known = file_read("/proc/sys/kernel/perf_event_paranoid", 64, &level, NULL);
	return (struct perfevent_policy){
		.paranoid = known ? strtol(text_string(&level), NULL, 10) : 2,
		.filtered = prctl(PR_GET_SECCOMP) > 0,
	};
}

char *perfevent_explain(int failure, struct perfevent_policy policy)
{
	if (failure == -EACCES && policy.paranoid > 2)
		return xasprintf("Perf events are denied: kernel.perf_event_paranoid is %d. Allow "
				 "them with `sysctl kernel.perf_event_paranoid=2`.",
				 policy.paranoid);
	if (perfevent_is_denial(failure) && policy.filtered)
		return xstrdup("Perf events are denied, probably by the seccomp filter that this "
			       "process is under. In Docker, allow them with `--cap-add PERFMON`.");
	if (failure == -ENOSYS)
		return xstrdup("This kernel has no perf events. Use one built with "
			       "CONFIG_PERF_EVENTS.");
	if (perfevent_is_denial(failure))
		return xasprintf("Perf events are denied (%s), with kernel.perf_event_paranoid at "
				 "%d. Run with CAP_PERFMON, or check the host's security policy.",
				 strerror(-failure), policy.paranoid);
	if (failure == -ENOENT || failure == -ENODEV || failure == -EOPNOTSUPP)
		return xstrdup("This host has no such perf event. A virtual machine has hardware "
			       "counters only if its hypervisor passes them through.");
	if (failure == -EMFILE || failure == -ENFILE)
		return xstrdup("No file descriptor is left for a perf event. Raise `ulimit -n`.");
	return xasprintf("The kernel refused a perf event: %s. Try another event.",
			 strerror(-failure));
}
