/* Runs a loop argv[1] times in spin(), five calls deep in a recursion. Give numbers of one length
 * to change nothing else. */
#include <stdlib.h>

__attribute__((noinline)) static void spin(long turns)
{
	for (volatile long i = 0; i < turns; i++)
		continue;
}

__attribute__((noinline)) static void descend(int levels, long turns)
{
	if (levels)
		descend(levels - 1, turns);
	else
		spin(turns);
}

int main(int argc, char **argv)
{
	descend(argc + 2, argc > 1 ? atol(argv[1]) : 0);
	return 0;
}
