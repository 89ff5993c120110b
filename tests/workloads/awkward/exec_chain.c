/* One pid, three program images: the program execs itself twice.
 * Trap: exit handlers never run before an exec, and an output file named
 * only by pid is overwritten by the next image.
 *
 * Right answer (calls, bytes), summed over all images; exit 0:
 *   site_first   10  1000
 *   site_second  20  4000
 *   site_third   30  9000
 */
#include "awkward.h"

SITE void site_first(void)
{
	CHURN(10, 100);
}
SITE void site_second(void)
{
	CHURN(20, 200);
}
SITE void site_third(void)
{
	CHURN(30, 300);
}

int main(int argc, char **argv)
{
	if (argc == 1) {
		site_first();
		execl(argv[0], argv[0], "second", (char *)NULL);
	} else if (strcmp(argv[1], "second") == 0) {
		site_second();
		execl(argv[0], argv[0], "third", (char *)NULL);
	} else {
		site_third();
		return 0;
	}
	CHECK(!"exec failed");
}
