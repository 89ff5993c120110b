/* wait_cases CASE: the main thread waits for work that is done elsewhere, while a decoy thread is
 * blocked throughout. Each function that belongs on the critical path measures its own wall time,
 * and the program prints "FUNCTION MILLISECONDS" for it, so the truth holds on a busy machine. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <alloca.h>
#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define STEP __attribute__((noinline)) void
#define NO_TAIL_CALL __asm__ volatile("" ::: "memory")

enum { ROUNDS = 10, STEP_MS = 12, WRITERS = 3, NAP_MS = 450, BEAT_MS = 60 };

pthread_mutex_t hot_lock = PTHREAD_MUTEX_INITIALIZER;
pthread_rwlock_t table_lock = PTHREAD_RWLOCK_INITIALIZER;
static sem_t go, has_lock;
static pthread_t decoy;
static double *measured_ms; /* shared with children */

static inline __attribute__((always_inline)) double now_ms(clockid_t clock)
{
	struct timespec now;
	clock_gettime(clock, &now);
	return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

static void check(int is_good)
{
	if (!is_good) {
		perror("wait_cases");
		exit(1);
	}
}

STEP work(void)
{
	double start = now_ms(CLOCK_MONOTONIC), end = now_ms(CLOCK_THREAD_CPUTIME_ID) + STEP_MS;
	while (now_ms(CLOCK_THREAD_CPUTIME_ID) < end)
		for (volatile int i = 0; i < 50000; i++)
			continue;
	*measured_ms += now_ms(CLOCK_MONOTONIC) - start;
}

STEP flush_log(void)
{
	double start = now_ms(CLOCK_MONOTONIC);
	check(usleep(STEP_MS * 1000) == 0);
	*measured_ms += now_ms(CLOCK_MONOTONIC) - start;
}

static pthread_t start_thread(void *(*run)(void *), void *argument)
{
	pthread_t thread;
	check(pthread_create(&thread, NULL, run, argument) == 0);
	return thread;
}

static void *idle(void *unused)
{
	pause();
	return unused;
}

static void *work_once(void *unused)
{
	work();
	return unused;
}

static void joins(void)
{
	for (int i = 0; i < ROUNDS; i++)
		pthread_join(start_thread(work_once, NULL), NULL);
}

/* Each process works, and then waits for the next. */
static void children(void)
{
	int depth = 0;
	for (; depth < ROUNDS && fork() == 0; depth++)
		work();
	wait(NULL);
	if (depth)
		_exit(0);
}

static void *take_signals(void *set)
{
	for (int number; sigwait(set, &number) == 0;)
		continue;
	return NULL;
}

/* The end of each child wakes another thread too, by SIGCHLD. */
static void signal_thread(void)
{
	static sigset_t child_ended;
	sigaddset(&child_ended, SIGCHLD);
	pthread_sigmask(SIG_BLOCK, &child_ended, NULL);
	pthread_cancel(decoy);
	pthread_join(decoy, NULL);
	start_thread(take_signals, &child_ended);
	for (int i = 0; i < ROUNDS; i++) {
		if (fork() == 0) {
			work();
			_exit(0);
		}
		wait(NULL);
	}
}

static void converse(int near, int far, int with_epoll)
{
	char byte = 0;
	if (fork() == 0) {
		close(near);
		while (read(far, &byte, 1) == 1) {
			work();
			check(write(far, &byte, 1) == 1);
		}
		_exit(0);
	}
	close(far);
	struct epoll_event event = { EPOLLIN };
	int events = epoll_create1(0);
	check(epoll_ctl(events, EPOLL_CTL_ADD, near, &event) == 0);
	for (int i = 0; i < ROUNDS; i++) {
		check(write(near, &byte, 1) == 1);
		if (with_epoll)
			check(epoll_wait(events, &event, 1, 60000) == 1);
		check(read(near, &byte, 1) == 1);
	}
	close(near);
	wait(NULL);
}

static void unix_socket(void)
{
	int ends[2];
	check(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
	converse(ends[0], ends[1], 0);
}

static void tcp_socket(void)
{
	struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
	socklen_t size = sizeof address;
	int listener = socket(AF_INET, SOCK_STREAM, 0), near = socket(AF_INET, SOCK_STREAM, 0);
	check(bind(listener, (void *)&address, size) == 0 && listen(listener, 1) == 0);
	check(getsockname(listener, (void *)&address, &size) == 0);
	check(connect(near, (void *)&address, size) == 0);
	converse(near, accept(listener, NULL, NULL), 1);
}

static void *update_table(void *unused)
{
	for (int i = 0; i < ROUNDS; i++) {
		sem_wait(&go);
		pthread_rwlock_wrlock(&table_lock);
		sem_post(&has_lock);
		work();
		pthread_rwlock_unlock(&table_lock);
	}
	return unused;
}

STEP read_table(void)
{
	pthread_rwlock_rdlock(&table_lock);
	pthread_rwlock_unlock(&table_lock);
	NO_TAIL_CALL;
}

static void rwlock(void)
{
	start_thread(update_table, NULL);
	for (int i = 0; i < ROUNDS; i++) {
		sem_post(&go);
		sem_wait(&has_lock);
		read_table();
	}
}

__attribute__((noinline)) void *write_log(void *lock)
{
	for (int i = 0; i < ROUNDS / 2; i++) {
		pthread_mutex_lock(lock);
		flush_log();
		pthread_mutex_unlock(lock);
		usleep(1000);
	}
	return NULL;
}

static void contend(pthread_mutex_t *lock)
{
	pthread_t writers[WRITERS];
	for (int i = 0; i < WRITERS; i++)
		writers[i] = start_thread(write_log, lock);
	for (int i = 0; i < WRITERS; i++)
		pthread_join(writers[i], NULL);
}

static void global_lock(void)
{
	contend(&hot_lock);
}

static void heap_lock(void)
{
	pthread_mutex_t *lock = malloc(sizeof(pthread_mutex_t));
	pthread_mutex_init(lock, NULL);
	contend(lock);
}

static void *work_and_exit(void *unused)
{
	for (int i = 0; i < ROUNDS; i++)
		work();
	printf("work %.1f\n", *measured_ms);
	exit(0);
}

/* The main thread is still asleep when another ends the process. */
static void early_exit(void)
{
	start_thread(work_and_exit, NULL);
	sleep(100);
}

STEP long_nap(void)
{
	double start = now_ms(CLOCK_MONOTONIC);
	check(usleep(NAP_MS * 1000) == 0);
	*measured_ms += now_ms(CLOCK_MONOTONIC) - start;
}

static void *beat(void *unused)
{
	while (sem_trywait(&go) != 0)
		usleep(BEAT_MS * 1000);
	return unused;
}

/* The thread notices that it should stop only after its next sleep. */
static void heartbeat(void)
{
	pthread_t thread = start_thread(beat, NULL);
	long_nap();
	sem_post(&go);
	pthread_join(thread, NULL);
}

static void *nap_and_exit(void *unused)
{
	long_nap();
	printf("long_nap %.1f\n", *measured_ms);
	exit(0);
}

static void main_leaves(void)
{
	check(pthread_cancel(decoy) == 0 && pthread_join(decoy, NULL) == 0);
	start_thread(nap_and_exit, NULL);
	usleep(BEAT_MS * 1000);
	pthread_exit(NULL);
}

STEP stale_caller(int depth)
{
	if (depth)
		stale_caller(depth - 1);
	NO_TAIL_CALL;
}

STEP sleep_in_variable_frame(int bytes)
{
	char *room = alloca(bytes);
	__asm__ volatile("" : : "r"(room) : "memory");
	double start = now_ms(CLOCK_MONOTONIC);
	poll(NULL, 0, STEP_MS);
	*measured_ms += now_ms(CLOCK_MONOTONIC) - start;
}

/* The frame that sleeps is full of return addresses that are no longer its callers'. */
static void stale_frames(void)
{
	for (int i = 0; i < ROUNDS; i++) {
		stale_caller(200);
		sleep_in_variable_frame(512 + 16 * i);
	}
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
		const char *function;
	} cases[] = {
		{ "joins", joins, "work" },
		{ "children", children, "work" },
		{ "signal_thread", signal_thread, "work" },
		{ "unix_socket", unix_socket, "work" },
		{ "tcp_socket", tcp_socket, "work" },
		{ "rwlock", rwlock, "work" },
		{ "early_exit", early_exit, "work" },
		{ "heartbeat", heartbeat, "long_nap" },
		{ "main_leaves", main_leaves, "long_nap" },
		{ "global_lock", global_lock, "flush_log" },
		{ "heap_lock", heap_lock, "flush_log" },
		{ "stale_frames", stale_frames, "sleep_in_variable_frame" },
	};
	measured_ms = mmap(NULL, sizeof *measured_ms, PROT_READ | PROT_WRITE,
			   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	sem_init(&go, 0, 0);
	sem_init(&has_lock, 0, 0);
	decoy = start_thread(idle, NULL);
	for (size_t i = 0; argc == 2 && i < sizeof cases / sizeof *cases; i++) {
		if (strcmp(argv[1], cases[i].name) == 0) {
			cases[i].run();
			printf("%s %.1f\n", cases[i].function, *measured_ms);
			return 0;
		}
	}
	return 2;
}
