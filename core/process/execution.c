#include <signal.h>
#include <string.h>

#include "core/process/spawner.h"
#include "lib/base/units.h"

void execution_free(struct execution *execution)
{
	free(execution->launch_error);
	output_free(&execution->out);
	output_free(&execution->err);
	*execution = (struct execution){ 0 };
}

void execution_to_record(const struct execution *execution, struct record_execution *entry)
{
	const struct keeper_reply *figures = &execution->figures;
	if (!execution->launch_error && figures->wall_ns) {
		entry->wall_ns = (double)figures->wall_ns;
		entry->user_ns = (double)figures->user_ns;
		entry->system_ns = (double)figures->system_ns;
		entry->max_rss_bytes = (double)figures->max_rss_bytes;
	}
	entry->exit_code = execution->signal ? NO_INTEGER : execution->exit_code;
	entry->signal = execution->signal;
	entry->timed_out = figures->timed_out;
	entry->stopped = figures->stopped;
}

char *execution_describe(const struct execution *execution)
{
	const struct keeper_reply *figures = &execution->figures;
	if (execution->launch_error)
		return xasprintf("did not start: %s", execution->launch_error);
	if (figures->cancelled)
		return xasprintf("was interrupted");
	if (figures->timed_out && figures->stopped)
		return xasprintf("did not end on its stop_signal, and was killed");
	if (figures->timed_out)
		return xasprintf("ran out of time, and was ended after %s",
				 units_format((double)figures->wall_ns, "ns").text);
	if (execution->signal)
		return xasprintf("was killed by signal %d (%s)", execution->signal,
				 strsignal(execution->signal));
	return xasprintf("exited with status %d", execution->exit_code);
}
