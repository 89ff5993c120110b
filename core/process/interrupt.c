#include "core/process/interrupt.h"

#include <signal.h>

#include "lib/base/alloc.h"
#include "lib/base/clock.h"

static volatile sig_atomic_t first_signal, count;

static void note_signal(int signal_number)
{
	/* `timeout` and shells signal both the process and its group: that is one request. */
	static int64_t last_ns;
	int64_t now = clock_monotonic_ns();
	if (!first_signal)
		first_signal = signal_number;
	if (!count || now - last_ns > 100 * NS_PER_MS)
		count++;
	last_ns = now;
}

void interrupt_catch(void)
{
	static const int signals[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT };
	for (size_t i = 0; i < COUNT_OF(signals); i++) {
		struct sigaction action = { .sa_handler = note_signal, .sa_flags = SA_RESTART },
				 old;
		sigfillset(&action.sa_mask);
		sigaction(signals[i], NULL, &old);
		if (signals[i] != SIGHUP || old.sa_handler != SIG_IGN) /* nohup */
			sigaction(signals[i], &action, NULL);
	}
}

bool interrupt_pending(void)
{
	return first_signal != 0;
}

int interrupt_signal(void)
{
	return first_signal;
}

int interrupt_count(void)
{
	return count;
}
