/* Does the same work before and after it makes a child or calls exec in the way that argv[1] names:
 *
 *     process_tree WAY BEFORE AFTER
 *
 * site_before makes BEFORE allocations of 100 bytes and keeps one of 5,000. site_after makes AFTER
 * allocations of 100 bytes, in the child or the new program. The program prints "done" once. */
#include "awkward/awkward.h"
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static void *volatile kept;

SITE void site_before(long count)
{
	while (count--)
		free(kept = malloc(100));
	kept = malloc(5000);
}

SITE void site_after(long count)
{
	while (count--)
		free(kept = malloc(100));
}

static int work(void *count)
{
	site_after(atol(count));
	return 0;
}

static void *work_in_thread(void *count)
{
	work(count);
	return NULL;
}

/* The grandchild's pipe closes when it has ended, and nobody waits for it. */
static void work_in_orphan(char *count)
{
	int ends[2];
	char byte;
	CHECK(pipe(ends) == 0);
	if (fork() == 0)
		_exit(fork() == 0 ? work(count) : 0);
	close(ends[1]);
	CHECK(read(ends[0], &byte, 1) == 0);
}

static void make_child(const char *way, char **again)
{
	static char stack[1 << 16] __attribute__((aligned(16)));
	char *count = again[3], command[4096];
	pid_t pid;
	if (strcmp(way, "fork") == 0) {
		if (fork() == 0)
			_exit(work(count));
	} else if (strcmp(way, "raw_fork") == 0) {
		if (syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) == 0)
			_exit(work(count));
	} else if (strcmp(way, "clone") == 0) {
		CHECK(clone(work, stack + sizeof stack, SIGCHLD, count) > 0);
	} else if (strcmp(way, "spawn") == 0) {
		CHECK(posix_spawn(&pid, again[0], NULL, NULL, again, environ) == 0);
	} else if (strcmp(way, "system") == 0) {
		snprintf(command, sizeof command, "'%s' only 0 %s", again[0], count);
		CHECK(system(command) == 0);
	} else {
		CHECK(strcmp(way, "orphan") == 0);
		work_in_orphan(count);
	}
	while (wait(NULL) > 0)
		continue;
}

int main(int argc, char **argv)
{
	CHECK(argc == 4);
	const char *way = argv[1];
	char *again[] = { argv[0], "only", "0", argv[3], NULL };
	if (strcmp(way, "only") == 0)
		return work(argv[3]);
	site_before(atol(argv[2]));
	CHECK(write(STDOUT_FILENO, "done\n", 5) == 5);
	pthread_t thread;
	if (strcmp(way, "exec") == 0)
		CHECK(execv("/absent", again) != 0 && execv("/", again) != 0 &&
		      execv(again[0], again) == 0);
	else if (strcmp(way, "raw_exec") == 0)
		CHECK(syscall(SYS_execve, again[0], again, environ) == 0);
	else if (strcmp(way, "thread") == 0)
		CHECK(!pthread_create(&thread, NULL, work_in_thread, argv[3]) &&
		      !pthread_join(thread, NULL));
	else
		make_child(way, again);
	return 0;
}
