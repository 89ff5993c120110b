#include "lib/inject/sampling_signal.h"

#include <ucontext.h>

#include "lib/base/clock.h"
#include "lib/inject/ring_wait.h"
#include "lib/inject/wrap.h"

#define STAND_IN SIGSTKFLT
enum { TIMER_TAG = 0x70726f66 };

static const struct sampling_calls *calls; /* NULL until the handler is installed */
static struct sigaction programs_action;
static INJECT_THREAD_LOCAL volatile sig_atomic_t is_paused, was_held;
/* The handlers that run_holding stands in for. */
static void (*volatile holders[NSIG])(int, siginfo_t *, void *);

static __typeof__(pthread_sigmask) *real_mask(void);
static __typeof__(sigaction) *real_action(void);

static void set_member(sigset_t *set, int number, bool is_member)
{
	(is_member ? sigaddset : sigdelset)(set, number);
}

static void to_kernels_mask(sigset_t *set)
{
	set_member(set, STAND_IN, sigismember(set, SAMPLING_SIGNAL));
	sigdelset(set, SAMPLING_SIGNAL);
}

static void to_programs_mask(sigset_t *set)
{
	if (sigismember(set, STAND_IN))
		sigaddset(set, SAMPLING_SIGNAL);
}

static void change_real_mask(int how, int number, sigset_t *before)
{
	sigset_t only;
	sigemptyset(&only);
	sigaddset(&only, number);
	real_mask()(how, &only, before);
}

static void end_pause(void)
{
	if (is_paused) {
		is_paused = false;
		calls->pause(false);
	}
}

/* Sent to a thread's own id, a signal may claim any sender. */
static void leave_pending(siginfo_t *info, ucontext_t *context)
{
	if (!is_paused)
		calls->pause(true);
	is_paused = true;
	change_real_mask(SIG_BLOCK, SAMPLING_SIGNAL, NULL);
	sigaddset(&context->uc_sigmask, SAMPLING_SIGNAL);
	long tid = syscall(SYS_gettid);
	if (info->si_code == SI_TKILL)
		syscall(SYS_rt_tgsigqueueinfo, (long)getpid(), tid, (long)SAMPLING_SIGNAL, info);
	else
		syscall(SYS_rt_sigqueueinfo, tid, (long)SAMPLING_SIGNAL, info);
}

static void run_programs_action(siginfo_t *info, ucontext_t *context)
{
	struct sigaction action = programs_action;
	if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN)
		return;
	if (action.sa_flags & SA_RESETHAND)
		programs_action.sa_handler = SIG_DFL;
	if (!(action.sa_flags & SA_NODEFER))
		sigaddset(&action.sa_mask, SAMPLING_SIGNAL);
	for (int number = 1; number < NSIG; number++)
		if (sigismember(&context->uc_sigmask, number) == 1)
			sigaddset(&action.sa_mask, number);
	/* Here SIGURG is blocked in earnest, or a stream of them would pile up handlers. */
	real_mask()(SIG_SETMASK, &action.sa_mask, NULL);
	if (action.sa_flags & SA_SIGINFO)
		action.sa_sigaction(SAMPLING_SIGNAL, info, context);
	else
		action.sa_handler(SAMPLING_SIGNAL);
}

static void on_signal(int number, siginfo_t *info, void *context);

/* A sample that comes together with a SIGURG of the program's, as Go sends all the time, finds the
 * thread at the very start of the handler. The program's place is then its third argument. */
static const ucontext_t *programs_context(const ucontext_t *context)
{
#if defined(__x86_64__)
	while ((uintptr_t)context->uc_mcontext.gregs[REG_RIP] == (uintptr_t)on_signal)
		context = (const ucontext_t *)context->uc_mcontext.gregs[REG_RDX];
#elif defined(__aarch64__)
	while (context->uc_mcontext.pc == (uintptr_t)on_signal)
		context = (const ucontext_t *)context->uc_mcontext.regs[2];
#endif
	return context;
}

static void on_signal(int number, siginfo_t *info, void *context)
{
	bool is_late = was_held;
	was_held = false;
	if (calls->take(info, is_late ? NULL : programs_context(context))) {
		if (!is_late)
			ring_wait_restart(context);
		return;
	}
	int saved = errno;
	bool is_blocked = sigismember(&((ucontext_t *)context)->uc_sigmask, STAND_IN);
	if (is_blocked)
		leave_pending(info, context);
	else
		end_pause();
	errno = saved;
	if (!is_blocked)
		run_programs_action(info, context);
}

/* Other signals wait, so that no handler jumps out of a sample. This one does not: a SIGURG of the
 * program's would merge with a sample that was held back. */
static void set_real_action(int programs_flags, struct sigaction *before)
{
	struct sigaction ours = { .sa_sigaction = on_signal,
				  .sa_flags = SA_SIGINFO | SA_RESTART | SA_NODEFER };
	if (calls->on_alternate_stack || programs_flags & SA_ONSTACK)
		ours.sa_flags |= SA_ONSTACK;
	sigfillset(&ours.sa_mask);
	sigdelset(&ours.sa_mask, SAMPLING_SIGNAL);
	real_action()(SAMPLING_SIGNAL, &ours, before);
}

static void run_holding(int number, siginfo_t *info, void *context)
{
	holders[number](number, info, context);
	sigset_t pending;
	was_held = sigpending(&pending) == 0 && sigismember(&pending, SAMPLING_SIGNAL);
}

static bool holds_samples(const struct sigaction *action)
{
	return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN &&
	       action->sa_sigaction != run_holding &&
	       sigismember(&action->sa_mask, SAMPLING_SIGNAL);
}

static int set_other_action(int number, const struct sigaction *action, struct sigaction *before)
{
	if (number <= 0 || number >= NSIG)
		return real_action()(number, action, before);
	struct sigaction changed, held = { .sa_sigaction = holders[number] };
	/* Samples may interrupt the handler, whose time would otherwise go to the code that it
	 * returns to. An alternate stack may lack room for that. */
	if (action) {
		changed = *action;
		if (!(action->sa_flags & SA_ONSTACK))
			to_kernels_mask(&changed.sa_mask);
		if (holds_samples(&changed)) {
			holders[number] = action->sa_sigaction;
			changed.sa_sigaction = run_holding;
		}
	}
	int result = real_action()(number, action ? &changed : NULL, before);
	if (result != 0 || !before)
		return result;
	to_programs_mask(&before->sa_mask);
	if (before->sa_sigaction == run_holding)
		before->sa_sigaction = held.sa_sigaction;
	return 0;
}

WRAP(int, sigaction, (int number, const struct sigaction *action, struct sigaction *before))
{
	if (!calls)
		return real_action()(number, action, before);
	if (number != SAMPLING_SIGNAL)
		return set_other_action(number, action, before);
	struct sigaction replaced = programs_action;
	if (action) {
		programs_action = *action;
		set_real_action(action->sa_flags, NULL);
	}
	if (before)
		*before = replaced;
	return 0;
}

static sighandler_t set_handler(sighandler_t (*next)(int, sighandler_t), int number,
				sighandler_t handler, int flags)
{
	if (!calls || number != SAMPLING_SIGNAL) {
		struct sigaction before = { .sa_handler = next(number, handler) };
		if (before.sa_sigaction == run_holding)
			before.sa_sigaction = holders[number];
		return before.sa_handler;
	}
	sighandler_t replaced = programs_action.sa_handler;
	programs_action = (struct sigaction){ .sa_handler = handler, .sa_flags = flags };
	return replaced;
}

WRAP(sighandler_t, signal, (int number, sighandler_t handler))
{
	return set_handler(NEXT(signal), number, handler, SA_RESTART);
}

#ifdef __GLIBC__
/* What `signal` becomes in a program built for strict ISO C. */
WRAP(sighandler_t, __sysv_signal, (int number, sighandler_t handler))
{
	return set_handler(NEXT(__sysv_signal), number, handler, (int)(SA_RESETHAND | SA_NODEFER));
}
#endif

static int set_mask(int (*next)(int, const sigset_t *, sigset_t *), int how, const sigset_t *set,
		    sigset_t *before)
{
	if (!calls)
		return next(how, set, before);
	sigset_t changed;
	if (set) {
		changed = *set;
		to_kernels_mask(&changed);
		if (how == SIG_UNBLOCK && sigismember(set, SAMPLING_SIGNAL))
			sigaddset(&changed, SAMPLING_SIGNAL);
	}
	int result = next(how, set ? &changed : NULL, before);
	if (result == 0 && before)
		to_programs_mask(before);
	sampling_signal_resume();
	return result;
}

WRAP(int, sigprocmask, (int how, const sigset_t *set, sigset_t *before))
{
	return set_mask(NEXT(sigprocmask), how, set, before);
}

WRAP(int, pthread_sigmask, (int how, const sigset_t *set, sigset_t *before))
{
	return set_mask(real_mask(), how, set, before);
}

static __typeof__(pthread_sigmask) *real_mask(void)
{
	return NEXT(pthread_sigmask);
}

static __typeof__(sigaction) *real_action(void)
{
	return NEXT(sigaction);
}

void sampling_signal_install(const struct sampling_calls *given)
{
	calls = given;
	set_real_action(0, &programs_action);
}

void sampling_signal_adopt_thread(void)
{
	sigset_t inherited;
	is_paused = false;
	real_mask()(SIG_BLOCK, NULL, &inherited);
	if (!sigismember(&inherited, SAMPLING_SIGNAL))
		return;
	change_real_mask(SIG_BLOCK, STAND_IN, NULL);
	change_real_mask(SIG_UNBLOCK, SAMPLING_SIGNAL, NULL);
}

void sampling_signal_resume(void)
{
	sigset_t pending;
	if (!is_paused || sigpending(&pending) != 0 || sigismember(&pending, SAMPLING_SIGNAL))
		return;
	int saved = errno;
	change_real_mask(SIG_UNBLOCK, SAMPLING_SIGNAL, NULL);
	end_pause();
	errno = saved;
}

bool sampling_timer_start(int *timer, int64_t first_ns, int64_t period_ns)
{
	/* The kernel's sigevent: C libraries differ in their names for the thread. */
	struct {
		union sigval value;
		int number, notify, tid;
		char padding[sizeof(struct sigevent)];
	} event = { { TIMER_TAG }, SAMPLING_SIGNAL, SIGEV_THREAD_ID, (int)syscall(SYS_gettid) };
	if (syscall(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, &event, timer) != 0)
		return false;
	struct itimerspec times = { clock_timespec(period_ns), clock_timespec(first_ns) };
	syscall(SYS_timer_settime, *timer, 0, &times, NULL);
	return true;
}

void sampling_timer_stop(int timer)
{
	syscall(SYS_timer_delete, timer);
}

uint32_t sampling_timer_periods(const siginfo_t *info)
{
	bool is_ours = info->si_code == SI_TIMER && info->si_value.sival_int == TIMER_TAG;
	return is_ours ? 1 + (uint32_t)info->si_overrun : 0;
}
