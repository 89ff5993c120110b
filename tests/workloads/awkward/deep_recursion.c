/* Allocates 20,000 frames down, then on a thread with the smallest stack.
 * Trap: a fixed frame buffer overflows or truncates without saying so; the
 * tracer's frames or TLS do not fit a small stack.
 *
 * Right answer (calls, bytes); exit 0:
 *   site_deep         10  1000  either reaches main or is marked truncated
 *   site_small_stack  10  2000
 */
#include "awkward.h"
#include <limits.h>
#include <pthread.h>

SITE void site_deep(void)
{
	CHURN(10, 100);
}

SITE void *site_small_stack(void *unused)
{
	CHURN(10, 200);
	return unused;
}

SITE void descend(int depth)
{
	if (depth > 0)
		descend(depth - 1);
	else
		site_deep();
	KEEP(&depth);
}

int main(void)
{
	descend(20000);

	pthread_attr_t attr;
	pthread_t thread;
	pthread_attr_init(&attr);
	CHECK(pthread_attr_setstacksize(&attr, PTHREAD_STACK_MIN) == 0);
	CHECK(pthread_create(&thread, &attr, site_small_stack, NULL) == 0);
	CHECK(pthread_join(thread, NULL) == 0);
	return 0;
}
