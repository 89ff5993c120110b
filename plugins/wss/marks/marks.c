/* Preloaded, this receives the region marks of <profrun/mark.h>. All that it touches
 * after a region has begun counts in it, so it prepares at load time and is bound at once. */
#include <profrun/mark.h>
#include <stdlib.h>
#include <string.h>

#ifdef WSS_TOOL_PLATFORM
#include <valgrind/valgrind.h>
#endif

#include "lib/inject/inject.h"
#include "plugins/wss/marks/client.h"

static const char *only_region;

__attribute__((constructor)) static void read_environment(void)
{
	only_region = getenv(WSS_REGION_VARIABLE);
}

INJECT_EXPORT profrun_mark_hook profrun_mark_v1;

void profrun_mark_v1(unsigned kind, const char *name, const void *heap, const void *block,
		     size_t size)
{
	if (kind != PROFRUN_MARK_REGION_BEGIN && kind != PROFRUN_MARK_REGION_END)
		return;
	if (only_region && (!name || strcmp(name, only_region) != 0))
		return;
	char mark = kind == PROFRUN_MARK_REGION_BEGIN ? WSS_MARK_BEGIN : WSS_MARK_END;
#ifdef WSS_TOOL_PLATFORM
	VALGRIND_DO_CLIENT_REQUEST_STMT(VG_USERREQ_TOOL_BASE('W', 'S'), mark, 0, 0, 0, 0);
#endif
	client_tell(mark);
}
