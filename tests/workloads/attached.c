/* A process to attach to, which notices any harm. Until its standard input ends, one thread
 * computes, one sleeps and one waits in epoll_wait, and new threads and children keep coming. It
 * exits 1 if it got a signal or a call was interrupted. With an argument it has that many more
 * threads, which are idle. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/wait.h>
#include <unistd.h>

enum { TOUCHED_BYTES = 8 << 20 };

static atomic_int was_harmed;
static char touched[TOUCHED_BYTES];

static void note_signal(int number)
{
	was_harmed = 1;
}

__attribute__((noinline)) void *in_new_thread(void *unused)
{
	for (volatile int i = 0; i < 3000000; i++)
		continue;
	return unused;
}

__attribute__((noinline)) void in_new_child(void)
{
	for (volatile long i = 0; i < 3000000; i++)
		continue;
	_exit(0);
}

static void *work(void *unused)
{
	for (int round = 0;; round++) {
		pthread_t thread;
		memset(touched, round, sizeof touched);
		__asm__ volatile("" : : "r"(touched) : "memory");
		pthread_create(&thread, NULL, in_new_thread, NULL);
		pthread_join(thread, NULL);
		if (fork() == 0)
			in_new_child();
		was_harmed |= wait(NULL) < 0 || usleep(10000) != 0;
	}
	return unused;
}

static void *idle(void *unused)
{
	was_harmed |= pause();
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t thread;
	for (int number = 1; number < SIGSYS; number++)
		if (number != SIGCHLD && number != SIGSEGV)
			signal(number, note_signal);
	for (long count = argc > 1 ? strtol(argv[1], NULL, 10) : 1; count > 0; count--)
		pthread_create(&thread, NULL, idle, NULL);
	pthread_create(&thread, NULL, work, NULL);
	struct epoll_event event = { EPOLLIN };
	int events = epoll_create1(0);
	epoll_ctl(events, EPOLL_CTL_ADD, STDIN_FILENO, &event);
	puts("ready");
	fflush(stdout);
	return epoll_wait(events, &event, 1, -1) != 1 || was_harmed;
}
