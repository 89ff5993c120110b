/* Makes every mark through the header as it was released. */
#include <string.h>

#include "profrun/mark.h"

enum { MIB = 1 << 20, VISITS = 200 };

static char arena[72], before[16 * MIB], within[4 * MIB];

static void touch(char *bytes, size_t size)
{
	memset(bytes, 1, size);
	__asm__ __volatile__("" : : "r"(bytes) : "memory");
}

int main(void)
{
	PROFRUN_ALLOC(arena, "released", arena, 24);
	PROFRUN_ALLOC(arena, "released", arena + 24, 24);
	PROFRUN_FREE(arena, arena);
	PROFRUN_RESET(arena);
	PROFRUN_ALLOC(arena, "released", arena + 48, 10);

	touch(before, sizeof before);
	PROFRUN_REGION_BEGIN("region");
	touch(within, sizeof within);
	PROFRUN_REGION_END("region");

	for (int visit = 0; visit < VISITS; visit++) {
		PROFRUN_LATENCY_BEGIN("request");
		for (volatile int i = 0; i < 1000000; i++)
			continue;
		PROFRUN_LATENCY_END("request");
		PROFRUN_PROGRESS("visit");
	}
	touch(before, sizeof before);
	return 0;
}
