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

json_object *execution_to_json(const struct execution *execution)
{
	const struct keeper_reply *figures = &execution->figures;
	json_object *entry = json_object_new_object();
	if (!execution->launch_error && figures->wall_ns) {
		json_set_int(entry, "wall_ns", figures->wall_ns);
		json_set_int(entry, "user_ns", figures->user_ns);
		json_set_int(entry, "system_ns", figures->system_ns);
		json_set_int(entry, "max_rss_bytes", figures->max_rss_bytes);
	}
	json_set(entry, "exit_code", execution->signal ? NULL : json_number(execution->exit_code));
	json_set(entry, "signal", execution->signal ? json_number(execution->signal) : NULL);
	json_set_bool(entry, "timed_out", figures->timed_out);
	if (figures->stopped)
		json_set_bool(entry, "stopped", true);
	return entry;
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
