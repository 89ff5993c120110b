/* Reports two blocks of 24 bytes through the header as it was released, and frees one. */
#include "profrun/mark.h"

int main(void)
{
	static char arena[48];
	PROFRUN_ALLOC(arena, "released", arena, 24);
	PROFRUN_ALLOC(arena, "released", arena + 24, 24);
	PROFRUN_FREE(arena, arena);
	return 0;
}
