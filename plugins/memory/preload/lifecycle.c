#include "plugins/memory/preload/lifecycle.h"

#include <stdlib.h>

#include "lib/ring/launch_hooks.h"
#include "plugins/memory/preload/next.h"
#include "plugins/memory/preload/redirect.h"
#include "plugins/memory/preload/request.h"
#include "plugins/memory/preload/writer.h"

static INJECT_THREAD_LOCAL uint32_t fork_number;
static INJECT_THREAD_LOCAL uintptr_t stack_at_exit;
static INJECT_THREAD_LOCAL bool is_main_thread;

extern void *__libc_stack_end;

static bool record_fork(enum trace_long_kind kind, struct caller caller)
{
	struct writer *writer = writer_enter(caller);
	if (!writer)
		return false;
	writer_set_state(WRITER_RECORDING);
	writer_put_timed(writer, ring_begin(&writer->ring), kind, fork_number, 0);
	writer_end(writer);
	return true;
}

static void before_fork(void)
{
	fork_number = ++session.shared->forks;
	if (!record_fork(TRACE_FORK, CALLER))
		fork_number = 0;
}

/* The child holds its parent's blocks even if it never allocates, so it makes itself known now. */
static void in_forked_child(void)
{
	ring_note_fork();
	ring_link.fork_number = fork_number;
	sampling_reseed();
	writer_enter(CALLER);
}

INJECT_EXPORT pid_t fork(void)
{
	session_start();
	pid_t child = next.fork();
	if (child < 0 && fork_number)
		record_fork(TRACE_FORK_FAILED, CALLER);
	return child;
}

/* A process that is killed cannot tell when it ended, and counts until the supervisor last saw it
 * alive. So a whole round must pass first, or what it held beside this one's latest blocks would be
 * missing from the peak. */
INJECT_EXPORT int kill(pid_t pid, int number)
{
	session_start();
	int saved = errno;
	if ((number == SIGKILL || number == SIGTERM) && ring_is_open() && ring_wait())
		ring_wait();
	errno = saved;
	return next.kill(pid, number);
}

const char lane_ring_variable[] = RING_VARIABLE;

struct launch_board *lane_launch_board(void)
{
	session_start();
	return session.shared ? &session.shared->launches : NULL;
}

void lane_before_exec(void)
{
	if (ring_is_own_image())
		request_and_wait(REQUEST_EXEC, 0, NULL);
	ring_note_leaving(true);
}

void lifecycle_before_exit(uintptr_t live_stack)
{
	const struct writer *writer = writer_own();
	if (ring_is_own_image() && !(writer && writer_is_in_event(writer))) {
		request_hold_threads();
		request_and_wait(REQUEST_EXIT, live_stack, NULL);
		request_release_threads();
	}
	ring_note_leaving(false);
}

__attribute__((noinline)) uintptr_t lifecycle_stack_pointer(void)
{
	return (uintptr_t)__builtin_frame_address(0);
}

/* If it has, only libc lies between the program's entry point and this call. */
static bool main_has_returned(struct caller caller)
{
	struct writer *writer = is_main_thread ? writer_enter(caller) : NULL;
	if (!writer)
		return false;
	struct walk *walk = &writer->stacks->walk;
	writer_set_state(WRITER_RECORDING);
	bool is_whole = (walk_by_rules(walk, caller, NULL) || walk_by_libunwind(walk, caller)) &&
			!walk->frames.cut;
	uint32_t depth = 0;
	while (depth < walk->frames.depth &&
	       range_holds(session.libc, walk->frames.addresses[depth]))
		depth++;
	writer_set_current(writer);
	return is_whole && depth + 1 == walk->frames.depth;
}

/* The frames of exit itself are left out where they can be: their unused slots hold what deeper
 * calls left there, which may be the last pointer to a lost block. */
static void after_destructors(int status, void *unused)
{
	uintptr_t live_stack = LIFECYCLE_LIVE_STACK();
	redirect_check_libc_heap();
	if (stack_at_exit)
		live_stack = stack_at_exit;
	else if (main_has_returned(CALLER))
		live_stack = (uintptr_t)__libc_stack_end;
	lifecycle_before_exit(live_stack);
	atomic_signal_fence(memory_order_seq_cst); /* a jump would give up the saved registers */
}

static void before_quick_exit(void)
{
	lifecycle_before_exit(LIFECYCLE_LIVE_STACK());
	atomic_signal_fence(memory_order_seq_cst);
}

INJECT_EXPORT void exit(int status)
{
	stack_at_exit = LIFECYCLE_LIVE_STACK();
	session_start();
	next.exit(status);
	__builtin_trap();
}

INJECT_EXPORT void _exit(int status)
{
	uintptr_t live_stack = LIFECYCLE_LIVE_STACK();
	session_start();
	lifecycle_before_exit(live_stack);
	next._exit(status);
	__builtin_trap();
}

INJECT_EXPORT void _Exit(int status)
{
	_exit(status);
}

/* Handlers that are registered this early are the last to run before a fork or an exit, and the
 * first after a fork. One from atexit would run among the libraries' destructors. */
void lifecycle_watch(void)
{
	is_main_thread = syscall(SYS_gettid) == getpid();
	pthread_atfork(before_fork, NULL, in_forked_child);
	on_exit(after_destructors, NULL);
	at_quick_exit(before_quick_exit);
}
