/* A program that does not handle the signal with which profrun stops it would die before it could
 * be searched for lost blocks. So a handler stands in for the default action, unseen. */
#include "plugins/memory/preload/lifecycle.h"
#include "plugins/memory/preload/next.h"
#include "plugins/memory/preload/request.h"
#include "plugins/memory/preload/writer.h"

static int watched_signal;

static void stand_in(int number)
{
	next.sigaction(number, &(struct sigaction){ .sa_handler = SIG_DFL }, NULL);
	const struct writer *writer = writer_own();
	if (writer && writer_is_in_event(writer) && request_stop())
		return;
	lifecycle_before_exit(LIFECYCLE_LIVE_STACK());
	raise(number); /* it is blocked until this returns */
	atomic_signal_fence(memory_order_seq_cst);
}

INJECT_EXPORT int sigaction(int number, const struct sigaction *action, struct sigaction *before)
{
	session_start();
	if (number != watched_signal)
		return next.sigaction(number, action, before);
	struct sigaction instead = { .sa_handler = stand_in };
	sigfillset(&instead.sa_mask);
	int result = next.sigaction(
		number, action && action->sa_handler == SIG_DFL ? &instead : action, before);
	if (result == 0 && before && before->sa_handler == stand_in)
		*before = (struct sigaction){ .sa_handler = SIG_DFL };
	return result;
}

INJECT_EXPORT sighandler_t signal(int number, sighandler_t handler)
{
	session_start();
	sighandler_t before = next.signal(
		number, number == watched_signal && handler == SIG_DFL ? stand_in : handler);
	return before == stand_in ? SIG_DFL : before;
}

static bool ends_process(int number)
{
	return number == SIGTERM || number == SIGINT || number == SIGHUP || number == SIGQUIT ||
	       number == SIGUSR1 || number == SIGUSR2;
}

void stop_signal_watch(void)
{
	int number = session.settings.stop_signal;
	struct sigaction action;
	if (!session.settings.inspects || !ends_process(number) ||
	    next.sigaction(number, NULL, &action) != 0)
		return;
	watched_signal = number;
	if (action.sa_handler == SIG_DFL)
		sigaction(number, &action, NULL);
}
