#include "plugins/wss/sampler/tracer.h"

#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "lib/base/alloc.h"

#if defined(__x86_64__)
#define OWN_ARCHITECTURE AUDIT_ARCH_X86_64
#elif defined(__AARCH64EL__)
#define OWN_ARCHITECTURE AUDIT_ARCH_AARCH64
#else
#define OWN_ARCHITECTURE 0 /* the filter's offsets are for 64-bit little-endian machines */
#endif

/* Stopping for less would cost more than the page faults that filled it. */
enum { SMALLEST_RELEASE = 128 * 1024 };

/* The filter's reasons, in the data of its verdict. */
enum { ABOUT_TO_RELEASE = 1, ABOUT_TO_BRK, ABOUT_TO_EXEC };

#define LOAD(member, half) \
	BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, member) + 4 * (half))
#define UNLESS_EQUAL(value, skip) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, skip)
#define IF_EQUAL(value, skip) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, skip, 0)
#define IF_AT_LEAST(value, skip) BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, value, skip, 0)
#define KEEP BPF_STMT(BPF_MISC | BPF_TAX, 0)
#define IF_ABOVE_KEPT(skip) BPF_JUMP(BPF_JMP | BPF_JGT | BPF_X, 0, skip, 0)
#define MASK(bits) BPF_STMT(BPF_ALU | BPF_AND | BPF_K, bits)
#define ALLOW BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)
#define STOP(reason) BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRACE | (reason))

bool tracer_attach(int pid)
{
	long options = PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE |
		       PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT | PTRACE_O_TRACESECCOMP;
	return ptrace(PTRACE_SEIZE, pid, NULL, options) == 0;
}

bool tracer_install_filter(void)
{
	struct sock_filter rules[] = {
		LOAD(arch, 0),
		IF_EQUAL(OWN_ARCHITECTURE, 1),
		ALLOW,
		LOAD(nr, 0),

		IF_EQUAL(SYS_execve, 1),
		UNLESS_EQUAL(SYS_execveat, 1),
		STOP(ABOUT_TO_EXEC),

		/* brk(0) only asks. */
		UNLESS_EQUAL(SYS_brk, 4),
		LOAD(args[0], 0),
		IF_EQUAL(0, 1),
		STOP(ABOUT_TO_BRK),
		ALLOW,

		UNLESS_EQUAL(SYS_shmdt, 1),
		STOP(ABOUT_TO_RELEASE),

		/* mremap that shrinks, as realloc does, or of 4 GiB and more. */
		UNLESS_EQUAL(SYS_mremap, 7),
		LOAD(args[1], 1),
		UNLESS_EQUAL(0, 17),
		LOAD(args[2], 0),
		KEEP,
		LOAD(args[1], 0),
		IF_ABOVE_KEPT(13),
		ALLOW,

		/* mmap of empty pages over others, by which runtimes give memory back. */
		UNLESS_EQUAL(SYS_mmap, 4),
		LOAD(args[3], 0),
		MASK(MAP_FIXED | MAP_ANONYMOUS),
		IF_EQUAL(MAP_FIXED | MAP_ANONYMOUS, 8),
		ALLOW,

		/* munmap, or madvise that discards. */
		IF_EQUAL(SYS_munmap, 6),
		UNLESS_EQUAL(SYS_madvise, 4),
		LOAD(args[2], 0),
		IF_EQUAL(MADV_DONTNEED, 3),
		IF_EQUAL(MADV_FREE, 2),
		IF_EQUAL(MADV_REMOVE, 1),
		ALLOW,

		/* The long jumps all come here: each of those calls has its length second. */
		LOAD(args[1], 1),
		UNLESS_EQUAL(0, 3),
		LOAD(args[1], 0),
		IF_AT_LEAST(SMALLEST_RELEASE, 1),
		ALLOW,
		STOP(ABOUT_TO_RELEASE),
	};
	struct sock_fprog program = { COUNT_OF(rules), rules };
	/* Without SPEC_ALLOW, older kernels slow every filtered process down with a mitigation. */
	return OWN_ARCHITECTURE && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
	       syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW,
		       &program) == 0;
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
	struct __ptrace_syscall_info call = { 0 };
	ptrace(PTRACE_GET_SYSCALL_INFO, task, sizeof call, &call);
	if (call.seccomp.ret_data == ABOUT_TO_BRK)
		meter_before_brk(meter, task, call.seccomp.args[0]);
	else if (call.seccomp.ret_data == ABOUT_TO_EXEC)
		meter_before_exec(meter, task);
	else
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
		meter_before_exit(meter, task);
	ptrace(PTRACE_CONT, task, NULL, event ? 0 : signal_number);
}
