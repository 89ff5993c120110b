/* Makes every mark that came with ABI 2, through the header as it was released. */
#include "profrun/mark.h"

static void serve(int request)
{
	PROFRUN_ZONE("request");
	PROFRUN_ZONE_BEGIN("parse");
	PROFRUN_COUNTER("queue", -request);
	PROFRUN_ZONE_END("parse");
}

int main(void)
{
	for (int request = 0; request < 5; request++) {
		PROFRUN_FRAME("loop");
		serve(request);
	}
	return 0;
}
