#include "plugins/wss/sampler/tracer.h"

#include <seccomp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "lib/base/alloc.h"

/* The filter's reasons, in the data of its verdict. */
enum { ABOUT_TO_RELEASE = 1, ABOUT_TO_BRK, ABOUT_TO_EXEC };

bool tracer_attach(int pid)
{
	long options = PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE |
		       PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT | PTRACE_O_TRACESECCOMP;
	return ptrace(PTRACE_SEIZE, pid, NULL, options) == 0;
}

static bool add_rules(scmp_filter_ctx filter)
{
	const struct scmp_arg_cmp is_large = SCMP_A1(SCMP_CMP_GE, WSS_SMALLEST_RELEASE);
	const scmp_datum_t over_others = MAP_FIXED | MAP_ANONYMOUS;
	const struct {
		int call;
		unsigned reason, condition_count;
		struct scmp_arg_cmp conditions[2];
	} rules[] = {
		{ SCMP_SYS(execve), ABOUT_TO_EXEC },
		{ SCMP_SYS(execveat), ABOUT_TO_EXEC },
		{ SCMP_SYS(shmdt), ABOUT_TO_RELEASE },
		{ SCMP_SYS(brk), ABOUT_TO_BRK, 1, { SCMP_A0(SCMP_CMP_NE, 0) } },
		{ SCMP_SYS(munmap), ABOUT_TO_RELEASE, 1, { is_large } },
		{ SCMP_SYS(mremap), ABOUT_TO_RELEASE, 1, { is_large } },
		{ SCMP_SYS(mmap),
		  ABOUT_TO_RELEASE,
		  2,
		  { is_large, SCMP_A3(SCMP_CMP_MASKED_EQ, over_others, over_others) } },
		{ SCMP_SYS(madvise),
		  ABOUT_TO_RELEASE,
		  2,
		  { is_large, SCMP_A2(SCMP_CMP_EQ, MADV_DONTNEED) } },
		{ SCMP_SYS(madvise),
		  ABOUT_TO_RELEASE,
		  2,
		  { is_large, SCMP_A2(SCMP_CMP_EQ, MADV_FREE) } },
		{ SCMP_SYS(madvise),
		  ABOUT_TO_RELEASE,
		  2,
		  { is_large, SCMP_A2(SCMP_CMP_EQ, MADV_REMOVE) } },
	};
	for (size_t i = 0; i < COUNT_OF(rules); i++)
		if (seccomp_rule_add_array(filter, SCMP_ACT_TRACE(rules[i].reason), rules[i].call,
					   rules[i].condition_count, rules[i].conditions) != 0)
			return false;
	return true;
}

/* Without the attribute SSB, older kernels slow every filtered process down with a mitigation. */
bool tracer_install_filter(void)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
	if (!filter)
		return false;
	seccomp_attr_set(filter, SCMP_FLTATR_CTL_SSB, 1);
	bool installed = seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ALLOW) == 0 &&
			 add_rules(filter) && seccomp_load(filter) == 0;
	seccomp_release(filter);
	return installed;
}

static int event_of(int wait_status)
{
	return wait_status >> 16;
}

bool tracer_stop_is_exec(int wait_status)
{
	return event_of(wait_status) == PTRACE_EVENT_EXEC;
}

static void handle_call(struct meter *meter, int task)
{
	if (!meter->is_open)
		return;
	unsigned long reason = 0;
	ptrace(PTRACE_GETEVENTMSG, task, NULL, &reason);
	if (reason == ABOUT_TO_EXEC)
		meter_before_exec(meter, task);
	else if (reason == ABOUT_TO_RELEASE || process_is_lowering_break(task))
		meter_before_release(meter, task);
}

void tracer_handle_stop(struct meter *meter, int task, int wait_status)
{
	int event = event_of(wait_status);
	long signal_number = WSTOPSIG(wait_status);
	if (event == PTRACE_EVENT_STOP && signal_number != SIGTRAP) {
		ptrace(PTRACE_LISTEN, task, NULL, NULL); /* it stays stopped until SIGCONT */
		return;
	}
	if (event == PTRACE_EVENT_SECCOMP)
		handle_call(meter, task);
	else if (event == PTRACE_EVENT_EXIT)
		meter_before_exit(meter, task, false);
	ptrace(PTRACE_CONT, task, NULL, event ? 0 : signal_number);
}
