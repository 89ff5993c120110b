/* stopwatch FILE COMMAND [ARG...]: writes the command's wall time, in seconds, to the file. Inside
 * a profiler, it tells the workload's own time from the profiler's start-up and reports. */
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
	FILE *file = argc > 2 ? fopen(argv[1], "we") : NULL;
	if (!file)
		return 2;
	double start = now();
	if (fork() == 0) {
		execvp(argv[2], argv + 2);
		_exit(127);
	}
	int status = -1;
	wait(&status);
	fprintf(file, "%.6f\n", now() - start);
	return fclose(file) != 0 || status != 0;
}
