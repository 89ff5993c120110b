/* Shows whether the causal runtime excuses a blocked thread. For each way of waiting, the main
 * thread blocks while a helper seems to run the selected line, which is done here by adding to the
 * board's delay. Prints "WAY excused" if the main thread then has not paid that delay, and else
 * "WAY paid". In a way with "owing" the thread is in debt before it blocks, and in one with
 * "signal" only a signal ends its wait. With "late" the wait times out before the helper wakes it.
 *
 * It makes its own board, and starts again with the runtime of the first argument. */
#define _GNU_SOURCE 1
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/timerfd.h>
#include <threads.h>

#include "plugins/causal/board.h"

#define CHECK(condition) ((condition) ? (void)0 : (perror(#condition), exit(1)))
/* Too long to pay by accident: the helper forgives it once it has seen the main thread pause. */
#define DELAY_NS (3600 * NS_PER_S)
#define TIMEOUT_NS (40 * NS_PER_MS)
#define PATIENCE_NS (10 * NS_PER_S)

static struct board *board;
static int fds[2], timer;
static sem_t semaphore;
static _Atomic uint32_t word;
static uint64_t token = 1;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static mtx_t c11_mutex;
static cnd_t c11_condition;
static struct sockaddr_in address;
static _Atomic bool waiting, signalled, returned, paused, missed;
static _Atomic int64_t wait_started_ns;
static pthread_t main_thread;

static void on_signal(int number)
{
	signalled = true;
}

static int bound_socket(int type)
{
	int fd = socket(AF_INET, type, 0);
	address = (struct sockaddr_in){ AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
	CHECK(bind(fd, (struct sockaddr *)&address, sizeof address) == 0);
	CHECK(getsockname(fd, (struct sockaddr *)&address, &(socklen_t){ sizeof address }) == 0);
	return fd;
}

/* A connection made by the bare system call is one that no profiled thread is known to hold. */
static void open_tcp(bool from_inside)
{
	int waiter = bound_socket(SOCK_STREAM);
	CHECK(listen(waiter, 1) == 0);
	fds[1] = socket(AF_INET, SOCK_STREAM, 0);
	CHECK((from_inside ? connect(fds[1], (struct sockaddr *)&address, sizeof address)
			   : syscall(SYS_connect, fds[1], &address, sizeof address)) == 0);
	fds[0] = accept(waiter, NULL, NULL);
}

static void open_channel(const char *way)
{
	struct stat status;
	if (strstr(way, "tcp"))
		open_tcp(!strstr(way, "outside"));
	else if (strstr(way, "accept"))
		CHECK(listen(fds[0] = bound_socket(SOCK_STREAM), 1) == 0);
	else if (strstr(way, "unix"))
		CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, fds) == 0);
	else if (strstr(way, "udp"))
		fds[0] = fds[1] = bound_socket(SOCK_DGRAM);
	else if (strstr(way, "eventfd"))
		fds[0] = fds[1] = eventfd(0, 0);
	else if (strstr(way, "timerfd"))
		fds[0] = timer = timerfd_create(CLOCK_MONOTONIC, 0);
	else
		CHECK(pipe(fds) == 0);
	if (strstr(way, "outside") && fstat(fds[0], &status) == 0)
		board->outside_pipes[0] = status.st_ino;
}

static void sleep_by(const char *way, struct timespec length)
{
	if (strstr(way, "clock"))
		clock_nanosleep(CLOCK_MONOTONIC, 0, &length, NULL);
	else if (strstr(way, "thrd"))
		thrd_sleep(&length, NULL);
	else if (strstr(way, "nano"))
		CHECK(nanosleep(&length, &length) == 0 || length.tv_sec + length.tv_nsec == 0);
	else
		sleep((unsigned)length.tv_sec);
}

static void call(const char *way, int poller)
{
	bool timed = strstr(way, "late");
	int64_t ns = timed ? TIMEOUT_NS : DELAY_NS;
	int ms = (int)(ns / NS_PER_MS);
	struct timespec length = clock_timespec(ns), end = clock_timespec(clock_unix_ns() + ns);
	fd_set set;
	FD_ZERO(&set);
	FD_SET(fds[0], &set);
	errno = 0;
	if (strstr(way, "sem"))
		timed ? sem_timedwait(&semaphore, &end) : sem_wait(&semaphore);
	else if (strstr(way, "cond"))
		timed ? pthread_cond_timedwait(&condition, &mutex, &end)
		      : pthread_cond_wait(&condition, &mutex);
	else if (strstr(way, "cnd"))
		/* NOLINTNEXTLINE(bugprone-spuriously-wake-up-functions): one wait is the test */
		cnd_timedwait(&c11_condition, &c11_mutex, &end);
	else if (strstr(way, "futex-deadline"))
		syscall(SYS_futex, &word, FUTEX_WAIT_BITSET_PRIVATE | FUTEX_CLOCK_REALTIME, 0, &end,
			NULL, FUTEX_BITSET_MATCH_ANY);
	else if (strstr(way, "futex"))
		syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, &length, NULL, 0);
	else if (strstr(way, "epoll"))
		epoll_wait(poller, &(struct epoll_event){ 0 }, 1, ms);
	else if (strstr(way, "poll"))
		poll(&(struct pollfd){ fds[0], POLLIN }, 1, ms);
	else if (strstr(way, "select"))
		select(fds[0] + 1, &set, NULL, NULL,
		       &(struct timeval){ ms / 1000, ms % 1000 * 1000L });
	else if (strstr(way, "sleep"))
		sleep_by(way, length);
	else if (strstr(way, "pause"))
		pause();
	else if (strstr(way, "accept"))
		accept(fds[0], NULL, NULL);
	else if (strstr(way, "recv"))
		recv(fds[0], &token, sizeof token, 0);
	else
		CHECK(read(fds[0], &token, sizeof token) > 0 || signalled);
}

static void block(const char *way)
{
	struct epoll_event event = { EPOLLIN, { .ptr = &event } };
	int poller = epoll_create1(0);
	CHECK(epoll_ctl(poller, EPOLL_CTL_ADD, fds[0], &event) == 0);
	pthread_mutex_lock(&mutex);
	if (strstr(way, "owing"))
		board->delay_ns += DELAY_NS;
	wait_started_ns = clock_monotonic_ns();
	waiting = true;
	call(way, poller);
	pthread_mutex_unlock(&mutex);
	returned = true;
}

static void interrupt(void)
{
	CHECK(pthread_kill(main_thread, SIGUSR1) == 0);
	while (!signalled)
		usleep(200);
}

/* The mutex is held for longer than a round of overtime, and the condition's memory is reused. */
static void signal_and_destroy(void)
{
	pthread_mutex_lock(&mutex);
	usleep(20000);
	pthread_cond_broadcast(&condition);
	pthread_cond_destroy(&condition);
	memset(&condition, 0, sizeof condition);
	pthread_mutex_unlock(&mutex);
	usleep(20000);
	const unsigned char *bytes = (const unsigned char *)&condition;
	for (size_t i = 0; i < sizeof condition; i++)
		CHECK(bytes[i] == 0);
}

static void wake(const char *way)
{
	if (strstr(way, "signal"))
		interrupt();
	else if (strstr(way, "destroyed"))
		signal_and_destroy();
	else if (strstr(way, "sem"))
		sem_post(&semaphore);
	else if (strstr(way, "cond"))
		pthread_cond_signal(&condition);
	else if (strstr(way, "cnd"))
		cnd_broadcast(&c11_condition);
	else if (strstr(way, "futex-changed"))
		word = 1;
	else if (strstr(way, "futex"))
		syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
	else if (strstr(way, "timerfd"))
		timerfd_settime(timer, 0, &(struct itimerspec){ .it_value.tv_nsec = 1 }, NULL);
	else if (strstr(way, "udp"))
		sendto(fds[1], &token, sizeof token, 0, (struct sockaddr *)&address,
		       sizeof address);
	else
		CHECK(write(fds[1], &token, sizeof token) > 0);
}

/* The system call in which the main thread is blocked, or -1. */
static long main_threads_call(void)
{
	long number = -1;
	FILE *file = fopen("/proc/self/syscall", "re");
	CHECK(file);
	if (fscanf(file, "%ld", &number) != 1)
		number = -1;
	fclose(file);
	return number;
}

/* Between two rounds of overtime a wake-up can be lost, so it is repeated. */
static void wake_after_timeout(const char *way)
{
	missed = clock_monotonic_ns() - wait_started_ns >= TIMEOUT_NS;
	usleep(2 * TIMEOUT_NS / NS_PER_US);
	CHECK(missed || !returned);
	while (!missed && !returned && !paused) {
		wake(way);
		usleep(10000);
		paused = !returned && clock_monotonic_ns() - wait_started_ns > PATIENCE_NS;
	}
}

static void wake_at_once(const char *way)
{
	wake(way);
	while (!returned && !paused) {
		paused = main_threads_call() == SYS_clock_nanosleep;
		usleep(200);
	}
}

/* It is started past the runtime's wrapper, so it owes nothing itself. */
static void *help(void *way)
{
	while (!waiting || main_threads_call() < 0)
		usleep(200);
	board->delay_ns += DELAY_NS;
	if (strstr(way, "late"))
		wake_after_timeout(way);
	else
		wake_at_once(way);
	board->forgiven_ns = board->delay_ns;
	return NULL;
}

int main(int argc, char **argv)
{
	const char *path = getenv(BOARD_VARIABLE);
	int fd = path ? open(path, O_RDWR) : memfd_create("board", 0);
	CHECK(argc > 2 && ftruncate(fd, sizeof *board) == 0);
	board = mmap(NULL, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (!path) {
		char own[64];
		snprintf(own, sizeof own, "/proc/self/fd/%d", fd);
		board->period_ns = DELAY_NS; /* no samples */
		setenv(BOARD_VARIABLE, own, true);
		setenv("LD_PRELOAD", argv[1], true);
		CHECK(execv(argv[0], argv) == 0);
	}
	__typeof__(pthread_create) *create = dlsym(dlopen("libc.so.6", RTLD_NOW), "pthread_create");
	CHECK(create && mtx_init(&c11_mutex, mtx_plain) == thrd_success);
	CHECK(cnd_init(&c11_condition) == thrd_success && mtx_lock(&c11_mutex) == thrd_success);
	CHECK(sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_signal }, NULL) == 0);
	main_thread = pthread_self();
	/* A way is tried again if the helper came too late for it. */
	for (int i = 2; i < argc; i += !missed) {
		pthread_t helper;
		waiting = false;
		signalled = false;
		returned = false;
		paused = false;
		missed = false;
		word = 0;
		CHECK(sem_init(&semaphore, 0, 0) == 0);
		open_channel(argv[i]);
		CHECK(create(&helper, NULL, help, argv[i]) == 0);
		block(argv[i]);
		pthread_join(helper, NULL);
		if (!missed)
			printf("%s %s\n", argv[i], paused ? "paid" : "excused");
	}
	return 0;
}
