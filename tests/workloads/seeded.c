/* Allocates more in each execution, by a seed that it reads from the file `seed` and advances. */
#include <stdio.h>
#include <stdlib.h>

static void *volatile block;

int main(void)
{
	char line[32];
	FILE *file = fopen("seed", "r+");
	if (!file || !fgets(line, sizeof line, file))
		abort();
	long seed = strtol(line, NULL, 10);
	srand((unsigned)seed);
	for (long i = 0; i < 100 * seed; i++) {
		block = malloc(8);
		free(block);
	}
	return fseek(file, 0, SEEK_SET) != 0 || fprintf(file, "%ld\n", seed + 1) < 0 ||
	       fclose(file) != 0;
}
