/* Does one thing, named by its argument, that a profiler can disturb, and prints how it went:
 *   child_ends     a child ends during epoll_wait, which must time out
 *   ring_wait      the same during io_uring_enter, where the kernel has that
 *   main_exits     main calls pthread_exit, and another thread then prints
 *   loader_lock    one thread allocates inside dl_iterate_phdr while another allocates too
 *   address_limit  allocates under a limit of 64 MiB on its address space
 *   traced         has a child that it traces, as a debugger does
 *
 * Right answer: "ok"; exit 0. */
#include <errno.h>
#include <link.h>
#include <linux/io_uring.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CHILD_US = 20000, WAIT_MS = 100 };

static void *volatile block;
static sem_t loader_is_locked;

static void start_short_child(void)
{
	if (fork() == 0) {
		usleep(CHILD_US);
		_exit(0);
	}
}

static bool child_ends(void)
{
	struct epoll_event event;
	start_short_child();
	bool timed_out = epoll_wait(epoll_create1(0), &event, 1, WAIT_MS) == 0;
	return wait(NULL) > 0 && timed_out;
}

static bool ring_wait(void)
{
	struct io_uring_params ring = { 0 };
	long fd = syscall(SYS_io_uring_setup, 1, &ring);
	if (fd < 0 || !(ring.features & IORING_FEAT_EXT_ARG))
		return true;
	struct __kernel_timespec timeout = { .tv_nsec = WAIT_MS * 1000000L };
	struct io_uring_getevents_arg argument = { .ts = (uintptr_t)&timeout };
	start_short_child();
	long result =
		syscall(SYS_io_uring_enter, fd, 0, 1, IORING_ENTER_GETEVENTS | IORING_ENTER_EXT_ARG,
			&argument, sizeof argument);
	bool was_interrupted = result < 0 && errno == EINTR;
	return wait(NULL) > 0 && !was_interrupted;
}

static void *outlive(void *main_thread)
{
	pthread_join((pthread_t)main_thread, NULL);
	puts("ok");
	return NULL;
}

static bool main_exits(void)
{
	pthread_t thread;
	pthread_create(&thread, NULL, outlive, (void *)pthread_self());
	pthread_exit(NULL);
}

static int allocate_in_loader(struct dl_phdr_info *module, size_t size, void *unused)
{
	sem_post(&loader_is_locked);
	usleep(CHILD_US);
	free(block = malloc(5));
	return 1;
}

static void *list_modules(void *unused)
{
	dl_iterate_phdr(allocate_in_loader, NULL);
	return unused;
}

static bool loader_lock(void)
{
	pthread_t thread;
	sem_init(&loader_is_locked, 0, 0);
	pthread_create(&thread, NULL, list_modules, NULL);
	sem_wait(&loader_is_locked);
	void *volatile own = malloc(5);
	free(own);
	return pthread_join(thread, NULL) == 0;
}

static bool address_limit(void)
{
	bool ok = setrlimit(RLIMIT_AS, &(struct rlimit){ 64 << 20, 64 << 20 }) == 0;
	for (int i = 0; i < 1000; i++)
		ok &= (block = malloc(100)) != NULL;
	struct rlimit limit;
	return ok && getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur == 64 << 20;
}

static bool traced(void)
{
	if (fork() == 0)
		_exit(ptrace(PTRACE_TRACEME, 0, NULL, NULL) != 0);
	int status;
	pid_t child;
	while ((child = wait(&status)) > 0 && WIFSTOPPED(status))
		ptrace(PTRACE_CONT, child, NULL, (void *)(long)WSTOPSIG(status));
	return status == 0;
}

int main(int argc, char **argv)
{
#define SCENE(name) \
	if (argc > 1 && strcmp(argv[1], #name) == 0) \
	return puts(name() ? "ok" : "disturbed") < 0
	SCENE(child_ends);
	SCENE(ring_wait);
	SCENE(main_exits);
	SCENE(loader_lock);
	SCENE(address_limit);
	SCENE(traced);
	return 2;
}
