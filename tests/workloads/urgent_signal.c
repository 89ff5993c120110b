/* urgent_signal SCENE: uses signals in ways that a sampler's own signal could disturb. Each scene
 * ends with 100 ms of CPU time in `afterwards`, and the program exits 0 if all went as it would
 * alone. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <poll.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define CHECK(condition) \
	if (!(condition)) \
	exit(fprintf(stderr, "line %d: %s\n", __LINE__, #condition) ? 99 : 98)

static sigset_t urgent;
static volatile sig_atomic_t handled;

static void burn(long ms)
{
	for (clock_t end = clock() + ms * (CLOCKS_PER_SEC / 1000); clock() < end;)
		for (volatile int i = 0; i < 50000; i++)
			continue;
}

__attribute__((noinline)) static void afterwards(void)
{
	burn(100);
	__asm__ volatile("");
}

static void count(int number)
{
	handled++;
}

static int is_pending(void)
{
	sigset_t pending;
	sigpending(&pending);
	return sigismember(&pending, SIGURG);
}

/* The signal waits while it is blocked, and is handled once. */
static void unblocked(void)
{
	sigset_t mask;
	signal(SIGURG, count);
	sigprocmask(SIG_BLOCK, &urgent, NULL);
	burn(10);
	CHECK(!is_pending());
	raise(SIGURG);
	burn(10);
	sigprocmask(SIG_BLOCK, NULL, &mask);
	CHECK(handled == 0 && is_pending() && sigismember(&mask, SIGURG));
	sigprocmask(SIG_UNBLOCK, &urgent, NULL);
	CHECK(handled == 1 && !is_pending());
}

static void *send_to_process(void *unused)
{
	kill(getpid(), SIGURG);
	burn(10);
	return NULL;
}

/* A thread inherits the mask, so the signal is left for the wait, with its sender. */
static void awaited(void)
{
	pthread_t thread;
	siginfo_t info;
	sigprocmask(SIG_BLOCK, &urgent, NULL);
	pthread_create(&thread, NULL, send_to_process, NULL);
	pthread_join(thread, NULL);
	CHECK(sigtimedwait(&urgent, &info, &(struct timespec){ 5, 0 }) == SIGURG);
	CHECK(info.si_code == SI_USER && info.si_pid == getpid() && !is_pending());
}

static void read_from_descriptor(void)
{
	struct signalfd_siginfo info[2];
	sigprocmask(SIG_BLOCK, &urgent, NULL);
	int fd = signalfd(-1, &urgent, SFD_NONBLOCK);
	kill(getpid(), SIGURG);
	burn(10);
	CHECK(read(fd, info, sizeof info) == sizeof *info && info->ssi_code == SI_USER);
	sigprocmask(SIG_UNBLOCK, &urgent, NULL);
}

/* No wrapper sees this mask being restored. */
static void jumped(void)
{
	sigjmp_buf back;
	signal(SIGURG, count);
	if (!sigsetjmp(back, 1)) {
		sigprocmask(SIG_BLOCK, &urgent, NULL);
		siglongjmp(back, 1);
	}
	raise(SIGURG);
	CHECK(handled == 1);
}

static void reset(void)
{
	const long default_action[4] = { 0 };
	burn(100); /* a timer fires only at a scheduler's tick, which a shorter burst can miss */
	for (long number = 1; number < NSIG; number++)
		syscall(SYS_rt_sigaction, number, default_action, NULL, 8L);
}

int main(int argc, char **argv)
{
#define SCENE(name) \
	if (argc > 1 && strcmp(argv[1], #name) == 0) \
	name()
	sigemptyset(&urgent);
	sigaddset(&urgent, SIGURG);
	burn(10);
	SCENE(awaited);
	SCENE(jumped);
	SCENE(read_from_descriptor);
	SCENE(reset);
	SCENE(unblocked);
	afterwards();
	return 0;
}
