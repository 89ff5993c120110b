/* Library for dlopen_reuse.c, built twice with a different PLUGIN_SITE. */
#include "awkward.h"

SITE void PLUGIN_SITE(int count)
{
	CHURN(count, 100);
}
