#include "core/process/environment.h"

#include <string.h>

#include "lib/base/text.h"

void environment_build(struct strlist *environment, bool clear, const struct pairs *changes)
{
	for (char **variable = environ; *variable; variable++) {
		AUTO_FREE char *name = xstrndup(*variable, strcspn(*variable, "="));
		/* Under another profrun, these belong to the outer workload. */
		bool dropped =
			clear ? !str_equal(name, "PATH") : str_starts(name, "PROFRUN_BENCH_");
		if (!dropped && !str_equal(name, "PWD") && !pairs_get(changes, name))
			strlist_add(environment, *variable);
	}
	for (size_t i = 0; i < changes->count; i++)
		strlist_add_owned(environment, xasprintf("%s=%s", changes->items[i].name,
							 changes->items[i].value));
}
