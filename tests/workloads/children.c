/* Work and memory outside the first process: children MODE.
 *
 *   workers     four children hold 16 MiB each at the same time
 *   no_main     the same, in a second thread of each, once its first has exited
 *   sharing     four children read 32 MiB that the parent wrote before it forked them
 *   in_turn     four children hold 16 MiB each, one after another
 *   vfork       the parent holds 32 MiB while a child borrows its memory
 *   spawning    the same, while another thread of the parent maps and unmaps 512 KiB
 *   spawning_without_main   the same, once the parent's first thread has exited
 *   rewriting   four children write again the 16 MiB that the parent wrote before it forked them
 *   orphan      a grandchild, for which nobody in the program waits, uses 100 ms and 16 MiB
 *   ignored     a child does the same, and the parent ignores SIGCHLD
 *   brief       the parent ignores SIGCHLD, and its child is busy for a moment in a long wait
 *   nocldwait   the same with SA_NOCLDWAIT, which /proc does not show */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { WORKERS = 4, MIB = 1 << 20, HOLD_US = 300000 };

static char *volatile block;

static void hold(size_t bytes)
{
	block = malloc(bytes);
	memset(block, 1, bytes);
}

static _Noreturn void work(void)
{
	hold((size_t)16 * MIB);
	while (clock() < CLOCKS_PER_SEC / 10)
		continue;
	usleep(HOLD_US);
	_exit(0);
}

static void wait_for_all(void)
{
	while (wait(NULL) > 0 || errno == EINTR)
		continue;
}

/* Returns when every process that has the pipe's other end has closed it. */
static void await_closing(const int ends[2])
{
	char byte;
	close(ends[1]);
	while (read(ends[0], &byte, 1) > 0)
		continue;
}

static int all_hold[2];
static size_t bytes_to_hold;

static void *hold_with_the_others(void *unused)
{
	if (bytes_to_hold)
		hold(bytes_to_hold);
	else
		memset(block, 2, (size_t)16 * MIB);
	await_closing(all_hold);
	usleep(HOLD_US);
	_exit(0);
}

static void run_workers(size_t bytes_each, bool without_main)
{
	if (pipe(all_hold) != 0)
		abort();
	for (int i = 0; i < WORKERS; i++) {
		if (fork() == 0) {
			pthread_t thread;
			bytes_to_hold = bytes_each;
			if (without_main &&
			    pthread_create(&thread, NULL, hold_with_the_others, NULL) == 0)
				syscall(SYS_exit, 0);
			hold_with_the_others(NULL);
		}
	}
	close(all_hold[1]);
}

static void run_in_turn(void)
{
	for (int i = 0; i < WORKERS; i++) {
		if (fork() == 0) {
			hold((size_t)16 * MIB);
			usleep(HOLD_US / 10);
			_exit(0);
		}
		wait_for_all();
	}
}

static _Noreturn void *lend_memory(void *unused)
{
	hold((size_t)32 * MIB);
	/* NOLINTBEGIN(clang-analyzer-*): a child that lingers after vfork is the point. */
	if (vfork() == 0) {
		usleep(HOLD_US);
		_exit(0);
	}
	/* NOLINTEND(clang-analyzer-*) */
	wait_for_all();
	_exit(0);
}

static _Noreturn void *map_and_unmap(void *unused)
{
	for (;;) {
		char *pages = mmap(NULL, MIB / 2, PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		memset(pages, 1, MIB / 2);
		munmap(pages, MIB / 2);
	}
}

static void run_spawning(bool without_main)
{
	pthread_t thread;
	if (pthread_create(&thread, NULL, lend_memory, NULL) != 0 ||
	    pthread_create(&thread, NULL, map_and_unmap, NULL) != 0)
		abort();
	if (without_main)
		syscall(SYS_exit, 0);
	pause();
}

static void run_orphan(void)
{
	int alive[2];
	if (pipe(alive) != 0)
		abort();
	if (fork() == 0) {
		if (fork() == 0)
			work();
		_exit(0);
	}
	await_closing(alive);
}

static void run_brief_child(void)
{
	signal(SIGCHLD, SIG_IGN);
	usleep(HOLD_US * 2);
	if (fork() == 0) {
		while (clock() < CLOCKS_PER_SEC / 10)
			continue;
		_exit(0);
	}
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";
	if (strcmp(mode, "workers") == 0 || strcmp(mode, "no_main") == 0) {
		run_workers((size_t)16 * MIB, strcmp(mode, "no_main") == 0);
	} else if (strcmp(mode, "sharing") == 0) {
		hold((size_t)32 * MIB);
		run_workers(1, false);
	} else if (strcmp(mode, "in_turn") == 0) {
		run_in_turn();
	} else if (strcmp(mode, "vfork") == 0) {
		lend_memory(NULL);
	} else if (strcmp(mode, "spawning") == 0 || strcmp(mode, "spawning_without_main") == 0) {
		run_spawning(strcmp(mode, "spawning") != 0);
	} else if (strcmp(mode, "rewriting") == 0) {
		hold((size_t)16 * MIB);
		run_workers(0, false);
	} else if (strcmp(mode, "orphan") == 0) {
		run_orphan();
	} else if (strcmp(mode, "brief") == 0) {
		run_brief_child();
	} else {
		struct sigaction ignore = { .sa_handler = SIG_IGN },
				 no_wait = { .sa_flags = SA_NOCLDWAIT };
		sigaction(SIGCHLD, strcmp(mode, "ignored") == 0 ? &ignore : &no_wait, NULL);
		if (fork() == 0)
			work();
	}
	wait_for_all();
	return 0;
}
