/* Runs git in a folder, with none of the user's hooks: those are for the user's checkouts. */
#ifndef CORE_GIT_GIT_H
#define CORE_GIT_GIT_H

#include "core/process/tool.h"

#define GIT_COMMAND \
	"git", "--no-optional-locks", "--literal-pathspecs", "-c", "core.hooksPath=/dev/null"

/* Its output, which the caller frees, or NULL. */
#define GIT(folder, error, ...) \
	tool_output((const char *const[]){ GIT_COMMAND, __VA_ARGS__, NULL }, folder, error)

/* Frees what GIT gave, and tells whether it succeeded. */
static inline bool succeeded(char *output)
{
	bool ok = output != NULL;
	free(output);
	return ok;
}

#endif
