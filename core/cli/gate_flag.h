/* --gate, for every command that makes a comparison. */
#ifndef CORE_CLI_GATE_FLAG_H
#define CORE_CLI_GATE_FLAG_H

#include "core/cli/cli.h"

#define GATE_FLAG \
	{ \
		"gate", 0, "METRIC,...", \
			"only these can fail a comparison; --gate none only looks" \
	}

/* Gives `names`, filled in from --gate and empty for none; or NULL without the flag. A bad value
 * sets the error. */
const struct strlist *gate_flag_read(const struct cli_args *args, struct strlist *names,
				     struct error *error);

#endif
