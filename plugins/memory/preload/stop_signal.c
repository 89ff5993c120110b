/* A program that does not handle the signal with which profrun stops it would die before it could
 * be searched for lost blocks. So would one that a script ends with `kill`, and the writer in
 * `yes | head`. A handler stands in for the default action of those signals, unseen. */
#include "plugins/memory/preload/lifecycle.h"
#include "plugins/memory/preload/next.h"
#include "plugins/memory/preload/request.h"
#include "plugins/memory/preload/writer.h"

static int watched_signals[3];

static bool is_watched(int number)
{
	return number && (number == watched_signals[0] || number == watched_signals[1] ||
			  number == watched_signals[2]);
}

/* The kernel's frame for a signal has kilobytes that it does not write, just where the last calls
 * to malloc left their pointers. In one of libc's system calls, neither the vector registers in it
 * nor the red zone are in use. So the other registers are put where the search finds them, and the
 * live stack begins above it all.
 *
 * `context` lies at `arguments` if it was the kernel that called the handler. On x86-64 it passes
 * one even without SA_SIGINFO. */
static uintptr_t pass_signal_frame(uintptr_t live_stack, const ucontext_t *context,
				   const void *arguments)
{
#ifdef __x86_64__
	static INJECT_THREAD_LOCAL volatile greg_t registers[REG_RSP + 1];
	if (context != arguments)
		return live_stack;
	const greg_t *saved = context->uc_mcontext.gregs;
	/* A system call leaves the address after it in rcx. One that will restart is before it. */
	uint64_t ahead = (uint64_t)saved[REG_RCX] - (uint64_t)saved[REG_RIP];
	if (!range_holds(session.libc, (uintptr_t)saved[REG_RIP]) || (ahead != 0 && ahead != 2))
		return live_stack;
	for (size_t i = 0; i <= REG_RSP; i++)
		registers[i] = saved[i];
	live_stack = (uintptr_t)registers[REG_RSP];
#endif
	return live_stack;
}

static void stand_in(int number, siginfo_t *info, void *context)
{
	next.sigaction(number, &(struct sigaction){ .sa_handler = SIG_DFL }, NULL);
	const struct writer *writer = writer_own();
	if (writer && writer_is_in_event(writer) && request_stop(number))
		return;
	lifecycle_before_exit(
		pass_signal_frame(LIFECYCLE_LIVE_STACK(), context, __builtin_dwarf_cfa()));
	raise(number); /* it is blocked until this returns */
	atomic_signal_fence(memory_order_seq_cst);
}

INJECT_EXPORT int sigaction(int number, const struct sigaction *action, struct sigaction *before)
{
	session_start();
	if (!is_watched(number))
		return next.sigaction(number, action, before);
	struct sigaction instead = { .sa_sigaction = stand_in };
	sigfillset(&instead.sa_mask);
	int result = next.sigaction(
		number, action && action->sa_handler == SIG_DFL ? &instead : action, before);
	if (result == 0 && before && before->sa_sigaction == stand_in)
		*before = (struct sigaction){ .sa_handler = SIG_DFL };
	return result;
}

INJECT_EXPORT sighandler_t signal(int number, sighandler_t handler)
{
	session_start();
	sighandler_t own = (struct sigaction){ .sa_sigaction = stand_in }.sa_handler;
	sighandler_t before =
		next.signal(number, is_watched(number) && handler == SIG_DFL ? own : handler);
	return before == own ? SIG_DFL : before;
}

static bool ends_process(int number)
{
	return number == SIGTERM || number == SIGINT || number == SIGHUP || number == SIGQUIT ||
	       number == SIGUSR1 || number == SIGUSR2;
}

static void watch(size_t place, int number)
{
	struct sigaction action;
	watched_signals[place] = number;
	if (next.sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_DFL)
		sigaction(number, &action, NULL);
}

void stop_signal_watch(void)
{
	if (!session.settings.inspects)
		return;
	watch(0, SIGTERM);
	watch(1, SIGPIPE);
	if (ends_process(session.settings.stop_signal))
		watch(2, session.settings.stop_signal);
}
