/* Keeps the timers' signal working in programs that reset or block every signal. */
#include <stddef.h>

#include "lib/sampler/timer/timer.h"

static bool taken_over;
static struct sigaction programs_action;

INJECT_EXPORT int sigaction(int signal_number, const struct sigaction *action,
			    struct sigaction *before)
{
	struct sigaction sampled;
	if (!taken_over)
		return NEXT(sigaction)(signal_number, action, before);
	if (signal_number != TIMER_SIGNAL)
		return NEXT(sigaction)(signal_number, inject_admit(TIMER_SIGNAL, action, &sampled),
				       before);
	struct sigaction previous = programs_action;
	if (action)
		programs_action = *action;
	if (before)
		*before = previous;
	return 0;
}

static sighandler_t set_handler(sighandler_t (*next)(int, sighandler_t), int signal_number,
				sighandler_t handler)
{
	if (!taken_over || signal_number != TIMER_SIGNAL)
		return next(signal_number, handler);
	sighandler_t previous = programs_action.sa_handler;
	programs_action = (struct sigaction){ .sa_handler = handler };
	return previous;
}

INJECT_EXPORT sighandler_t signal(int signal_number, sighandler_t handler)
{
	return set_handler(NEXT(signal), signal_number, handler);
}

/* What `signal` becomes in a program built for strict ISO C. */
INJECT_EXPORT sighandler_t __sysv_signal(int signal_number, sighandler_t handler)
{
	return set_handler(NEXT(__sysv_signal), signal_number, handler);
}

static int set_mask(int (*next)(int, const sigset_t *, sigset_t *), int how, const sigset_t *set,
		    sigset_t *before)
{
	if (!taken_over || !set || how == SIG_UNBLOCK)
		return next(how, set, before);
	sigset_t allowed = *set;
	sigdelset(&allowed, TIMER_SIGNAL);
	return next(how, &allowed, before);
}

INJECT_EXPORT int sigprocmask(int how, const sigset_t *set, sigset_t *before)
{
	return set_mask(NEXT(sigprocmask), how, set, before);
}

INJECT_EXPORT int pthread_sigmask(int how, const sigset_t *set, sigset_t *before)
{
	return set_mask(NEXT(pthread_sigmask), how, set, before);
}

/* dlsym is not safe in a signal handler, where a program may first call one of these. */
static void find_wrapped_functions(void)
{
	sigprocmask(SIG_BLOCK, NULL, NULL);
	pthread_sigmask(SIG_BLOCK, NULL, NULL);
	signal(0, SIG_DFL);
	__sysv_signal(0, SIG_DFL);
}

static void set_real_action(const struct sigaction *action)
{
	NEXT(sigaction)(TIMER_SIGNAL, action, NULL);
}

void signals_take_over(void (*handler)(int, siginfo_t *, void *))
{
	/* No handler of the program's may run inside ours: it might jump out and keep the slot. */
	struct sigaction ours = { .sa_sigaction = handler,
				  .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK };
	sigfillset(&ours.sa_mask);
	find_wrapped_functions();
	sigaction(TIMER_SIGNAL, NULL, &programs_action);
	set_real_action(&ours);
	taken_over = true;
}

void signals_pass_on(siginfo_t *info, void *context)
{
	struct sigaction action = programs_action;
	if (action.sa_handler == SIG_DFL) {
		set_real_action(&action);
		raise(TIMER_SIGNAL);
	} else if (action.sa_handler == SIG_IGN) {
		return;
	} else if (action.sa_flags & SA_SIGINFO) {
		action.sa_sigaction(TIMER_SIGNAL, info, context);
	} else {
		action.sa_handler(TIMER_SIGNAL);
	}
}

void signals_unblock(void)
{
	sigset_t ours;
	sigemptyset(&ours);
	sigaddset(&ours, TIMER_SIGNAL);
	pthread_sigmask(SIG_UNBLOCK, &ours, NULL);
}
