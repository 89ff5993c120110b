/* Forks without exec. The child inherits live blocks and frees them.
 * Trap: pre-fork work is counted once per process, or the child is lost.
 *
 * Right answer (calls, bytes), summed over both processes; exit 0:
 *   site_before_fork  10  1000
 *   site_child        20  4000
 *   site_parent       30  9000
 */
#include "awkward.h"
#include <sys/wait.h>

static void *inherited[10];

SITE void site_before_fork(void)
{
	for (int i = 0; i < 10; i++)
		inherited[i] = malloc(100);
}

SITE void site_child(void)
{
	CHURN(20, 200);
}
SITE void site_parent(void)
{
	CHURN(30, 300);
}

int main(void)
{
	site_before_fork();
	pid_t child = fork();
	CHECK(child >= 0);
	if (child == 0) {
		site_child();
	} else {
		int status;
		CHECK(waitpid(child, &status, 0) == child && status == 0);
		site_parent();
	}
	for (int i = 0; i < 10; i++)
		free(inherited[i]);
	return 0;
}
