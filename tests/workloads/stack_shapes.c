/* stack_shapes SHAPE [ARG...]: spends CPU time under stacks that are hard to follow. Each shape's
 * comment gives its right answer. Time is by the thread's CPU clock, so load does not change it. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <threads.h>
#include <time.h>
#include <unistd.h>

#define FRAME __attribute__((noinline))
#define KEEP_FRAME() __asm__ volatile("" ::: "memory")
#define CHECK(condition) \
	if (!(condition)) \
	exit(fprintf(stderr, "line %d: %s\n", __LINE__, #condition) ? 99 : 98)

enum { PART_MS = 120 };

static char **words;

static int64_t cpu_ms(void)
{
	struct timespec now;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static inline __attribute__((always_inline)) void multiply(void)
{
	for (uint64_t i = 0, x = 3; i < 200000; i++) {
		x *= x;
		__asm__ volatile("" : "+r"(x));
	}
}

/* `multiply` is inlined here, and takes nearly all of the time. */
FRAME void burn(int ms)
{
	for (int64_t end = cpu_ms() + ms; cpu_ms() < end;)
		multiply();
}

#define BURNER(name, ms) \
	FRAME static void name(void) \
	{ \
		burn(ms); \
		__asm__ volatile("# " #name); \
	}

BURNER(in_parent, PART_MS)
BURNER(in_child, PART_MS)
BURNER(after_exec, PART_MS)
BURNER(in_handler, PART_MS)
BURNER(briefly, 20)

/* 120 ms each under in_parent, in_child (forked) and after_exec (that child's next image). */
FRAME static void family(void)
{
	int status;
	if (fork() == 0) {
		in_child();
		execl(words[0], words[0], "after_exec", NULL);
		_exit(127);
	}
	in_parent();
	CHECK(wait(&status) > 0 && status == 0);
}

/* Calls the function `work` of each library in turn, unloading it after. */
FRAME static void libraries(void)
{
	for (char **path = words + 2; *path; path++) {
		void *library = dlopen(*path, RTLD_NOW);
		CHECK(library);
		void (*work)(void) = (void (*)(void))dlsym(library, "work");
		for (int64_t end = cpu_ms() + PART_MS; cpu_ms() < end;)
			work();
		printf("%p\n", (void *)work);
		dlclose(library);
	}
}

/* Most of the time is in the vDSO, under clock_gettime. */
FRAME static void clocks(void)
{
	struct timespec now;
	for (int64_t end = cpu_ms() + PART_MS; cpu_ms() < end;)
		for (int i = 0; i < 10000; i++)
			clock_gettime(CLOCK_MONOTONIC, &now);
}

static void on_signal(int signal_number)
{
	in_handler();
	KEEP_FRAME();
}

/* in_handler, then a signal frame, then `signalled`. */
FRAME static void signalled(void)
{
	signal(SIGUSR1, on_signal);
	raise(SIGUSR1);
	KEEP_FRAME();
}

/* The same, in a handler that blocks every signal. With an argument, it is on an alternate stack
 * instead; with two, both. */
FRAME static void masked(void)
{
	static char room[1 << 17];
	struct sigaction action = { .sa_handler = on_signal,
				    .sa_flags = words[2] ? SA_ONSTACK : 0 };
	CHECK(sigaltstack(&(stack_t){ .ss_sp = room, .ss_size = sizeof room }, NULL) == 0);
	if (!words[2] || words[3])
		sigfillset(&action.sa_mask);
	sigaction(SIGUSR1, &action, NULL);
	raise(SIGUSR1);
	KEEP_FRAME();
}

static void burn_briefly(int signal_number)
{
	burn(5);
}

/* 225 ms in short stays in a handler that no sample can interrupt, and 90 ms between them. */
FRAME static void often_masked(void)
{
	struct sigaction action = { .sa_handler = burn_briefly, .sa_flags = SA_ONSTACK }, found;
	sigfillset(&action.sa_mask);
	sigaction(SIGUSR1, &action, NULL);
	for (int i = 0; i < 45; i++) {
		raise(SIGUSR1);
		burn(2);
	}
	CHECK(sigaction(SIGUSR1, NULL, &found) == 0 && found.sa_handler == burn_briefly);
	CHECK(signal(SIGUSR1, SIG_DFL) == burn_briefly);
}

/* Has a SIGURG of its own arrive together with a sample, as happens to Go on a busy machine. */
FRAME static void together(void)
{
	uint64_t urgent = UINT64_C(1) << (SIGURG - 1);
	for (int i = 0; i < 20; i++) {
		syscall(SYS_rt_sigprocmask, SIG_BLOCK, &urgent, NULL, sizeof urgent);
		raise(SIGURG);
		burn(6);
		syscall(SYS_rt_sigprocmask, SIG_UNBLOCK, &urgent, NULL, sizeof urgent);
		burn(6);
	}
}

/* Puts a zero where its unwind table says that the return address is. */
FRAME static void hide_caller(long steps)
{
#ifdef __x86_64__
	__asm__ volatile("push $0; 1: dec %0; jnz 1b; pop %0" : "+r"(steps) : : "memory");
#else
	__asm__ volatile("mov x9, x30; mov x30, 0; 1: subs %0, %0, 1; b.ne 1b; mov x30, x9"
			 : "+r"(steps)
			 :
			 : "x9", "cc");
#endif
}

FRAME static void wrong_table(void)
{
	for (int64_t end = cpu_ms() + PART_MS; cpu_ms() < end;)
		hide_caller(end % 2 + 500000);
}

/* A frame that is realigned and of variable size, which takes expressions to unwind. */
FRAME static void realigned(void)
{
	_Alignas(128) char fixed[128] = "";
	char *variable = __builtin_alloca(strlen(words[0]));
	burn(PART_MS);
	__asm__ volatile("" : : "r"(fixed), "r"(variable) : "memory");
}

static void *deaf_thread(void *unused)
{
	pthread_setname_np(pthread_self(), "deaf");
	burn(PART_MS);
	KEEP_FRAME();
	return NULL;
}

static int iso_thread(void *unused)
{
	burn(PART_MS);
	KEEP_FRAME();
	return 0;
}

/* As a daemon does: resets and blocks all signals, and closes all files. Then 120 ms each in a
 * thread named "deaf", with a small stack, and in iso_thread. */
FRAME static void deaf(void)
{
	sigset_t all;
	pthread_attr_t small;
	pthread_t thread;
	thrd_t other;
	for (int i = 1; i < NSIG; i++)
		signal(i, SIG_DFL);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, NULL);
	for (int fd = 3; fd < 256; fd++)
		close(fd);
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, sysconf(_SC_THREAD_STACK_MIN));
	CHECK(pthread_create(&thread, &small, deaf_thread, NULL) == 0);
	CHECK(thrd_create(&other, iso_thread, NULL) == thrd_success);
	pthread_join(thread, NULL);
	thrd_join(other, NULL);
}

static volatile sig_atomic_t received;

static void count_signal(int signal_number)
{
	received++;
}

/* Handles every real-time signal, and gets exactly those that it sends itself. No short sleep is
 * interrupted, and errno stays. */
FRAME static void undisturbed(void)
{
	for (int i = SIGRTMIN; i <= SIGRTMAX; i++)
		CHECK(signal(i, count_signal) == SIG_DFL);
	for (int64_t end = cpu_ms() + PART_MS; cpu_ms() < end;) {
		errno = EDOM;
		multiply();
		CHECK(*(volatile int *)&errno == EDOM && poll(NULL, 0, 0) == 0);
		CHECK(nanosleep(&(struct timespec){ 0, 1000 }, NULL) == 0);
	}
	for (int i = SIGRTMIN; i <= SIGRTMAX; i++)
		raise(i);
	CHECK(received == SIGRTMAX - SIGRTMIN + 1);
}

/* 20 ms on the CPU, and 300 ms asleep. */
FRAME static void sleepy(void)
{
	briefly();
	usleep(300000);
}

/* Nearly all of the time is in the kernel, under read. */
FRAME static void system_calls(void)
{
	static char buffer[1 << 16];
	int fd = open("/dev/urandom", O_RDONLY);
	for (int64_t end = cpu_ms() + 2 * PART_MS; cpu_ms() < end;)
		CHECK(read(fd, buffer, sizeof buffer) > 0);
}

/* 5,000 page faults. */
FRAME static void faults(void)
{
	size_t page = getpagesize(), size = 5000 * page;
	char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	madvise(memory, size, MADV_NOHUGEPAGE);
	for (size_t at = 0; at < size; at += page)
		memory[at] = 1;
}

/* Stops its parent, the sampler, for 120 ms of CPU time. */
FRAME static void unattended(void)
{
	briefly();
	kill(getppid(), SIGSTOP);
	burn(PART_MS);
	kill(getppid(), SIGCONT);
}

/* Runs generated code that keeps a frame pointer, and on x86-64 has the address of a function on
 * top of its stack. With an argument, names it in a JIT map, whose path it prints. */
static inline __attribute__((always_inline)) void generate(int protection, int ms)
{
#ifdef __x86_64__
	/* push %rbp; mov %rsp,%rbp; push %rsi; 1: dec %rdi; jnz 1b; leave; ret */
	static const uint8_t code[] = { 0x55, 0x48, 0x89, 0xe5, 0x56, 0x48,
					0xff, 0xcf, 0x75, 0xfb, 0xc9, 0xc3 };
#else
	/* stp x29,x30,[sp,-16]!; mov x29,sp; 1: subs x0,x0,1; b.ne 1b; ldp x29,x30,[sp],16; ret */
	static const uint32_t code[] = { 0xa9bf7bfd, 0x910003fd, 0xf1000400,
					 0x54ffffe1, 0xa8c17bfd, 0xd65f03c0 };
#endif
	char *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memcpy(page, code, sizeof code);
	__builtin___clear_cache(page, page + sizeof code);
	CHECK(mprotect(page, 4096, protection) == 0);
	if (words[2]) {
		char path[64];
		snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
		FILE *map = fopen(path, "w");
		fprintf(map, "%lx %zx %s\n", (long)page, sizeof code, words[2]);
		CHECK(fclose(map) == 0 && puts(path));
	}
	for (int64_t end = cpu_ms() + ms; cpu_ms() < end;)
		((void (*)(long, void (*)(int)))page)(500000, burn);
}

FRAME static void generated(void)
{
	generate(PROT_READ | PROT_EXEC, PART_MS);
}

/* As in V8 and the JVM: the code stays writable, and is made after the first samples. */
FRAME static void writable_code(void)
{
	briefly();
	generate(PROT_READ | PROT_WRITE | PROT_EXEC, 2 * PART_MS);
}

static void spin_for_us(int64_t us)
{
	struct timespec start, now;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
	do {
		for (volatile int i = 0; i < 5000; i++)
			continue;
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	} while ((now.tv_sec - start.tv_sec) * 1000000 + (now.tv_nsec - start.tv_nsec) / 1000 < us);
}

FRAME static void set_up(void)
{
	spin_for_us(800);
	KEEP_FRAME();
}

FRAME static void serve(void)
{
	spin_for_us(3200);
	KEEP_FRAME();
}

static void *short_task(void *unused)
{
	set_up();
	serve();
	return NULL;
}

/* 150 threads in turn, or with an argument processes. Each spends its first 20% in set_up. */
FRAME static void short_tasks(void)
{
	for (int i = 0; i < 150; i++) {
		pthread_t thread;
		if (!words[2]) {
			CHECK(pthread_create(&thread, NULL, short_task, NULL) == 0);
			pthread_join(thread, NULL);
		} else if (fork() == 0) {
			_exit(short_task(NULL) != NULL);
		} else {
			CHECK(wait(NULL) > 0);
		}
	}
}

/* Moves the program's code onto anonymous memory, as servers do to get huge pages. */
FRAME static void remapped(void)
{
	extern char etext[];
	uintptr_t page = getpagesize(), start = (uintptr_t)burn / page * page;
	size_t size = ((uintptr_t)etext + page - 1) / page * page - start;
	void *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memcpy(copy, (void *)start, size);
	CHECK(mprotect(copy, size, PROT_READ | PROT_EXEC) == 0);
	CHECK(mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, (void *)start) != MAP_FAILED);
	burn(PART_MS);
	KEEP_FRAME();
}

static void *old_thread(void *unused)
{
	CHECK(getchar() != EOF);
	in_parent();
	return NULL;
}

/* Prints a line and waits for one. Then 120 ms each in a thread that was already there, in a new
 * one, and in a new child. Then prints another line, and waits for the end of its input. */
FRAME static void awaited(void)
{
	pthread_t thread;
	CHECK(pthread_create(&thread, NULL, old_thread, NULL) == 0);
	briefly();
	CHECK(puts("ready") && fflush(stdout) == 0);
	pthread_join(thread, NULL);
	CHECK(pthread_create(&thread, NULL, deaf_thread, NULL) == 0);
	pthread_join(thread, NULL);
	if (fork() == 0) {
		in_child();
		_exit(0);
	}
	CHECK(wait(NULL) > 0 && puts("done") && fflush(stdout) == 0);
	while (getchar() != EOF)
		continue;
}

/* Two processes hand a byte to and fro, until the first has used 240 ms. */
FRAME static void ping_pong(void)
{
	int there[2], back[2];
	char byte = 0;
	CHECK(pipe(there) == 0 && pipe(back) == 0);
	if (fork() == 0) {
		close(there[1]);
		while (read(there[0], &byte, 1) == 1)
			CHECK(write(back[1], &byte, 1) == 1);
		_exit(0);
	}
	for (int64_t end = cpu_ms() + 2 * PART_MS; cpu_ms() < end;)
		CHECK(write(there[1], &byte, 1) == 1 && read(back[0], &byte, 1) == 1);
	close(there[1]);
	CHECK(wait(NULL) > 0);
}

int main(int argc, char **argv)
{
#define SHAPE(name) \
	if (argc > 1 && strcmp(argv[1], #name) == 0) \
	name()
	words = argv;
	SHAPE(after_exec);
	SHAPE(awaited);
	SHAPE(briefly);
	SHAPE(clocks);
	SHAPE(deaf);
	SHAPE(family);
	SHAPE(faults);
	SHAPE(generated);
	SHAPE(libraries);
	SHAPE(masked);
	SHAPE(often_masked);
	SHAPE(together);
	SHAPE(ping_pong);
	SHAPE(realigned);
	SHAPE(remapped);
	SHAPE(short_tasks);
	SHAPE(signalled);
	SHAPE(sleepy);
	SHAPE(system_calls);
	SHAPE(unattended);
	SHAPE(undisturbed);
	SHAPE(writable_code);
	SHAPE(wrong_table);
	return 0;
}
