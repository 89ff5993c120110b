#include "plugins/causal/preload/signals.h"

#include "plugins/causal/preload/sampler.h"
#include "plugins/causal/preload/wrap.h"

static bool installed;
static struct sigaction programs_action;

static void on_signal(int number, siginfo_t *info, void *context)
{
	if (runtime_take_signal(info, context))
		return;
	struct sigaction action = programs_action;
	if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN)
		return;
	if (action.sa_flags & SA_RESETHAND)
		programs_action.sa_handler = SIG_DFL;
	if (action.sa_flags & SA_SIGINFO)
		action.sa_sigaction(number, info, context);
	else
		action.sa_handler(number);
}

static bool install(int extra_flags, struct sigaction *before);

WRAP(int, sigaction, (int number, const struct sigaction *action, struct sigaction *before))
{
	struct sigaction sampled;
	if (!installed)
		return NEXT(sigaction)(number, action, before);
	if (number != SAMPLER_SIGNAL)
		return NEXT(sigaction)(number, inject_admit(SAMPLER_SIGNAL, action, &sampled),
				       before);
	struct sigaction replaced = programs_action;
	if (action) {
		programs_action = *action;
		install(action->sa_flags & SA_ONSTACK, NULL); /* its own stacks may be tiny */
	}
	if (before)
		*before = replaced;
	return 0;
}

WRAP(sighandler_t, signal, (int number, sighandler_t handler))
{
	if (number != SAMPLER_SIGNAL || !installed)
		return NEXT(signal)(number, handler);
	sighandler_t replaced = programs_action.sa_handler;
	programs_action = (struct sigaction){ .sa_handler = handler, .sa_flags = SA_RESTART };
	return replaced;
}

static const sigset_t *without_sampler(int how, const sigset_t *set, sigset_t *copy)
{
	if (!set || how == SIG_UNBLOCK || !installed)
		return set;
	*copy = *set;
	sigdelset(copy, SAMPLER_SIGNAL);
	return copy;
}

WRAP(int, sigprocmask, (int how, const sigset_t *set, sigset_t *before))
{
	sigset_t copy;
	return NEXT(sigprocmask)(how, without_sampler(how, set, &copy), before);
}

WRAP(int, pthread_sigmask, (int how, const sigset_t *set, sigset_t *before))
{
	sigset_t copy;
	return NEXT(pthread_sigmask)(how, without_sampler(how, set, &copy), before);
}

static bool install(int extra_flags, struct sigaction *before)
{
	/* Other signals wait, so that no handler jumps out of a sample. A sample inside a sample
	 * finds the guard taken and is dropped; held back, it would be charged to the program. */
	struct sigaction action = { .sa_sigaction = on_signal,
				    .sa_flags =
					    SA_SIGINFO | SA_RESTART | SA_NODEFER | extra_flags };
	sigfillset(&action.sa_mask);
	sigdelset(&action.sa_mask, SAMPLER_SIGNAL);
	return NEXT(sigaction)(SAMPLER_SIGNAL, &action, before) == 0;
}

void signals_install(void)
{
	installed = install(0, &programs_action);
}

void signals_unblock(void)
{
	sigset_t only;
	sigemptyset(&only);
	sigaddset(&only, SAMPLER_SIGNAL);
	NEXT(pthread_sigmask)(SIG_UNBLOCK, &only, NULL);
}
