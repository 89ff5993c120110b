/* Programs for the causal lane, chosen by the first argument. Each runs for about as many
 * milliseconds of CPU time as the second says. A line that a test looks for ends in a MARK.
 *
 *   calls      nearly all its time is in libc and the vDSO, called from one line
 *   plugin     all its time is in the library of the third argument, loaded and unloaded
 *   latency    a request is all of REQUEST and none of IDLE; coz_latency is the same with coz.h
 *   rare       one progress visit, at the end
 *   remapped   the same, after it has moved its code onto anonymous memory
 *   deleted    the same, after it has deleted its own file
 *   serve      starts up like rare, and then works like calls for one request through named pipes
 *   hidden     it mostly waits, in a way that no wrapper sees
 *   hostile    blocks and takes signals, closes descriptors, forks, cancels, and counts EINTRs
 */
#define _GNU_SOURCE 1
#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <profrun/mark.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#if __has_include(<coz.h>)
#include <coz.h>
#else
#define COZ_BEGIN(name)
#define COZ_END(name)
#endif

#define BURN(steps) \
	for (uint64_t i_ = (steps), x_ = 3; i_; i_--) { \
		x_ *= x_; \
		__asm__ volatile("" : "+r"(x_)); \
	}
#define CHECK(condition) ((condition) ? (void)0 : (perror(#condition), exit(1)))

static double budget_ms;

static double clock_ms(clockid_t clock)
{
	struct timespec now;
	clock_gettime(clock, &now);
	return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static int has_budget(void)
{
	return clock_ms(CLOCK_PROCESS_CPUTIME_ID) < budget_ms;
}

#ifdef PLUGIN
void plugin_work(void);
void plugin_work(void)
{
	BURN(300000) /* MARK:PLUGIN */
}
#endif

static void run_calls(void)
{
	char text[64];
	struct timespec now;
	while (has_budget()) {
		/* clang-format off */
		for (int i = 0; i < 500; i++) snprintf(text, sizeof text, "%d %g", clock_gettime(CLOCK_MONOTONIC, &now), i * 0.37); /* MARK:CALLS */
		/* clang-format on */
		PROFRUN_PROGRESS("batch");
	}
}

static void run_plugin(const char *path)
{
	while (has_budget()) {
		void *library = dlopen(path, RTLD_NOW);
		CHECK(library);
		void (*work)(void) = (void (*)(void))dlsym(library, "plugin_work");
		for (int i = 0; i < 100; i++) {
			work(); /* MARK:HOST */
			PROFRUN_PROGRESS("call");
		}
		dlclose(library);
	}
}

static void run_latency(int with_coz)
{
	while (has_budget()) {
		if (with_coz) {
			COZ_BEGIN("request");
		} else {
			PROFRUN_LATENCY_BEGIN("request");
		}
		BURN(300000) /* MARK:REQUEST */
		if (with_coz) {
			COZ_END("request");
		} else {
			PROFRUN_LATENCY_END("request");
		}
		BURN(310000) /* MARK:IDLE */
	}
}

static void run_rare(void)
{
	while (has_budget())
		BURN(300000) /* MARK:RARE */
	PROFRUN_PROGRESS("end");
}

/* As servers do to get huge pages. */
static void remap_code(void)
{
	extern char etext[];
	uintptr_t page = (uintptr_t)getpagesize(), start = (uintptr_t)run_rare / page * page;
	size_t length = ((uintptr_t)etext - start + page - 1) / page * page;
	void *copy = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memcpy(copy, (void *)start, length);
	CHECK(mprotect(copy, length, PROT_READ | PROT_EXEC) == 0);
	CHECK(mremap(copy, length, length, MREMAP_MAYMOVE | MREMAP_FIXED, start) != MAP_FAILED);
}

static void run_server(void)
{
	run_rare();
	CHECK(mkfifo("replies", 0600) == 0 && mkfifo("requests", 0600) == 0);
	CHECK(read(open("requests", O_RDONLY), &(char){ 0 }, 1) == 1);
	budget_ms *= 2;
	run_calls();
	close(open("replies", O_WRONLY));
	pause();
}

static void run_hidden(void)
{
	while (has_budget()) {
		BURN(300000)
		syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &(struct timespec){ 0, 1000000 },
			0);
		PROFRUN_PROGRESS("nap");
	}
}

static atomic_int urgent_signals, interruptions;

static void on_urgent(int number)
{
	urgent_signals++;
}

static void *allocate_until_cancelled(void *unused)
{
	for (size_t size = 1;; size = size * 7 % 100003) {
		void *volatile block = malloc(size);
		free(block);
		BURN(5000)
		interruptions += poll(NULL, 0, size % 64 == 0) < 0;
	}
	return unused;
}

static void run_hostile(void)
{
	sigset_t all;
	sigfillset(&all);
	sigdelset(&all, SIGURG);
	signal(SIGURG, on_urgent);
	CHECK(raise(SIGURG) == 0);
	sigaddset(&all, SIGURG);
	CHECK(pthread_sigmask(SIG_BLOCK, &all, NULL) == 0);
	for (int fd = 3; fd < 100; fd++)
		close(fd);
	while (has_budget()) {
		pthread_t thread;
		CHECK(pthread_create(&thread, NULL, allocate_until_cancelled, NULL) == 0);
		BURN(2000000) /* MARK:HOSTILE */
		pid_t child = fork();
		if (child == 0) {
			BURN(1500000) /* MARK:CHILD */
			_exit(0);
		}
		int status;
		CHECK(waitpid(child, &status, 0) == child && status == 0);
		CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, NULL) == 0);
		PROFRUN_PROGRESS("round");
	}
	printf("urgent=%d interruptions=%d first_fd=%d\n", urgent_signals, interruptions, dup(0));
}

int main(int argc, char **argv)
{
	CHECK(argc > 2);
	budget_ms = atof(argv[2]);
	if (strcmp(argv[1], "remapped") == 0)
		remap_code();
	if (strcmp(argv[1], "deleted") == 0)
		CHECK(unlink(argv[0]) == 0);
	if (strcmp(argv[1], "calls") == 0)
		run_calls();
	else if (strcmp(argv[1], "plugin") == 0)
		run_plugin(argv[3]);
	else if (strstr(argv[1], "latency"))
		run_latency(argv[1][0] == 'c');
	else if (strcmp(argv[1], "serve") == 0)
		run_server();
	else if (strcmp(argv[1], "hidden") == 0)
		run_hidden();
	else if (strcmp(argv[1], "hostile") == 0)
		run_hostile();
	else
		run_rare();
	return 0;
}
