/* regions MODE: ways to mark a region, and to lose pages, that a working-set tool must follow.
 * Set-up and tear-down touch 32 MiB. What the region touches is given beside each mode. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <fcntl.h>
#include <profrun/mark.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { PAGE = 4096, MIB = 1 << 20, COLD = 32 * MIB, HOT = 8 * MIB };

static char *cold;

static void touch(char *start, size_t length)
{
	for (size_t at = 0; at < length; at += PAGE)
		((volatile char *)start)[at] = 1;
}

static void read_all(const volatile char *start, size_t length)
{
	for (size_t at = 0; at < length; at += PAGE)
		(void)start[at];
}

static char *map(size_t length)
{
	return mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

/* 8 MiB in each of these, gone before the region ends. */
static void unmapped(void)
{
	char *block = map(HOT);
	touch(block, HOT);
	munmap(block, HOT);
}

static void discarded(void)
{
	touch(cold, HOT);
	madvise(cold, HOT, MADV_DONTNEED);
}

static void trimmed(void)
{
	sbrk(HOT);
	touch((char *)sbrk(0) - HOT, HOT);
	sbrk(-HOT);
}

static void shrunk(void)
{
	char *block = map(HOT);
	touch(block, HOT);
	mremap(block, HOT, PAGE, 0);
}

static void mapped_over(void)
{
	char *block = map(HOT);
	touch(block, HOT);
	(void)mmap(block, HOT, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
}

static void detached(void)
{
	int segment = shmget(IPC_PRIVATE, HOT, 0600);
	char *block = shmat(segment, NULL, 0);
	shmctl(segment, IPC_RMID, NULL);
	touch(block, HOT);
	shmdt(block);
}

static void in_child(void)
{
	if (fork() == 0) {
		touch(map(HOT), HOT);
		_exit(0);
	}
	wait(NULL);
}

static void freed(void)
{
	char *block = malloc(HOT);
	touch(block, HOT);
	free(block);
}

static void freed_in_pieces(void)
{
	static char *blocks[HOT / PAGE];
	for (size_t i = 0; i < HOT / PAGE; i++)
		touch(blocks[i] = malloc(PAGE), PAGE);
	for (size_t i = 0; i < HOT / PAGE; i++)
		free(blocks[i]);
}

/* More than set-up had resident, and given back in a way that no preloaded library sees. */
static void unmapped_directly(void)
{
	char *block = map(HOT);
	touch(block, HOT);
	syscall(SYS_munmap, block, HOT);
}

/* The same by libc's own munmap, which no preloaded library stands in for. */
static void unmapped_past_wrappers(void)
{
	int (*unmap)(void *, size_t) =
		(int (*)(void *, size_t))dlsym(dlopen("libc.so.6", RTLD_NOW), "munmap");
	char *block = map(HOT);
	touch(block, HOT);
	unmap(block, HOT);
}

/* 8 MiB, in a heap that never stops growing and shrinking at its end while it is being read. */
static void restless_heap(void)
{
	touch(sbrk(HOT), HOT);
	for (int i = 0; i < 100000; i++)
		syscall(SYS_brk, (char *)sbrk(0) + i % 64 * PAGE);
}

static void keep_touching(size_t length, int64_t ms)
{
	struct timespec start, now;
	clock_gettime(CLOCK_MONOTONIC, &start);
	do {
		touch(cold, length);
		usleep(1000);
		clock_gettime(CLOCK_MONOTONIC, &now);
	} while ((now.tv_sec - start.tv_sec) * 1000 + (now.tv_nsec - start.tv_nsec) / 1000000 < ms);
}

/* 64 KiB for a quarter of the time, and then 8 MiB. */
static void mostly_large(void)
{
	keep_touching(64 << 10, 800);
	keep_touching(HOT, 2400);
}

/* 32 MiB, which three children all read. */
static void shared_with_children(void)
{
	for (int i = 0; i < 3; i++) {
		if (fork() == 0) {
			read_all(cold, COLD);
			_exit(0);
		}
	}
	while (wait(NULL) > 0)
		continue;
}

static int to_children[2];

static void dismiss_children(void)
{
	close(to_children[0]);
	while (wait(NULL) > 0)
		continue;
}

/* 40 MiB, of which 8 are gone before the rest is shared with children that outlive the region. */
static void shared_after_a_release(void)
{
	char byte = 0;
	read_all(cold, COLD);
	unmapped();
	socketpair(AF_UNIX, SOCK_STREAM, 0, to_children);
	for (int i = 0; i < 3; i++) {
		if (fork() == 0) {
			close(to_children[0]);
			read_all(cold, COLD);
			send(to_children[1], &byte, 1, 0);
			recv(to_children[1], &byte, 1, 0);
			_exit(0);
		}
		recv(to_children[0], &byte, 1, 0);
	}
	atexit(dismiss_children);
}

/* No memory: it is all the kernel's page of zeros. */
static void unwritten(void)
{
	read_all(map(HOT), HOT);
}

/* 8 MiB, which a child shares until its exec. */
static void spawned(void)
{
	touch(cold, HOT);
	pid_t child;
	posix_spawnp(&child, "true", NULL, NULL, (char *[]){ "true", NULL }, environ);
	wait(NULL);
}

/* 8 MiB in each of these, and the region never ends. */
static void *touch_and_exit(void *unused)
{
	touch(cold, HOT);
	_exit(0);
}

static void exit_in_thread(void)
{
	pthread_t thread;
	pthread_create(&thread, NULL, touch_and_exit, NULL);
	pause();
}

static void killed(void)
{
	touch(cold, HOT);
	raise(SIGTERM);
}

static void replaced(void)
{
	touch(cold, HOT);
	execlp("true", "true", NULL);
}

/* 8 MiB, of which the last 1 MiB is in a region of another name. */
static void nested(void)
{
	touch(cold, HOT - MIB);
	PROFRUN_REGION_BEGIN("inner");
	touch(cold + HOT - MIB, MIB);
	PROFRUN_REGION_END("inner");
}

/* Two passes, of 8 MiB and of 1 MiB, with 32 MiB between them. */
static void twice(void)
{
	touch(cold, HOT);
	PROFRUN_REGION_END("outer");
	touch(cold, COLD);
	usleep(200000);
	PROFRUN_REGION_BEGIN("outer");
	touch(cold, MIB);
}

/* A pass of 8 MiB, then 2,000 of one page. */
static void often(void)
{
	touch(cold, HOT);
	for (int i = 0; i < 2000; i++) {
		PROFRUN_REGION_END("outer");
		PROFRUN_REGION_BEGIN("outer");
		touch(cold, PAGE);
	}
}

/* 8 MiB: pairs of accesses from one base that lie on two pages, 64 KiB apart from the next. */
static void across_pages(void)
{
	char *block = map(17 * HOT / 2);
	for (size_t i = 1; i <= HOT / PAGE / 2; i++) {
		volatile char *edge = block + i * 16 * PAGE;
		edge[8] = 1;
		edge[-8] = 1;
	}
}

/* 8 MiB, of loads into a register that is overwritten at once. */
static void unused_loads(void)
{
	for (char *at = cold; at < cold + HOT; at += PAGE) {
#ifdef __x86_64__
		__asm__ volatile("movzbl %0, %%eax; xor %%eax, %%eax" : : "m"(*at) : "eax", "cc");
#else
		(void)*(volatile char *)at;
#endif
	}
}

/* 8 MiB that only the kernel touches: it fills 4 and reads 4. The pipe is offered far more than it
 * takes, and recv far more room than it fills. */
static void by_the_kernel(void)
{
	int ends[2], file = memfd_create("file", 0), zero = open("/dev/zero", O_RDONLY);
	struct iovec pieces[] = { { cold + 6 * MIB, MIB }, { cold + 7 * MIB, MIB } };
	ssize_t taken = pipe2(ends, O_NONBLOCK) == 0 ? write(ends[1], cold + HOT, 16 * MIB) : -1;
	if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0 || write(ends[0], "x", 1) != 1 ||
	    recv(ends[1], cold, 16 * MIB, 0) != 1)
		abort();
	if (taken < 0 || read(zero, cold, 4 * MIB) < 0 || writev(file, pieces, 2) < 0 ||
	    write(file, cold + 4 * MIB, (size_t)(2 * MIB - taken)) < 0)
		abort();
}

/* 8 MiB in all: 6 of a stack that grows, and 2 that were only reserved and then moved. */
static void new_memory(void)
{
	char frame[6 * MIB];
	touch(frame, sizeof frame);
	char *reserved = mmap(NULL, 1024 * MIB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	mprotect(reserved + 512 * MIB, MIB, PROT_READ | PROT_WRITE);
	touch(reserved + 512 * MIB, MIB);
	touch(mremap(map(MIB), MIB, MIB, MREMAP_MAYMOVE | MREMAP_FIXED, reserved + 768 * MIB), MIB);
}

/* With no marks: 8 MiB for one request through named pipes, and 32 MiB again as it is stopped. */
static int serve(void)
{
	sigset_t stop;
	sigemptyset(&stop);
	sigaddset(&stop, SIGTERM);
	sigprocmask(SIG_BLOCK, &stop, NULL);
	if (mkfifo("replies", 0600) != 0 || mkfifo("requests", 0600) != 0 ||
	    read(open("requests", O_RDONLY), cold, 1) != 1)
		return 1;
	touch(cold, HOT);
	close(open("replies", O_WRONLY));
	sigwaitinfo(&stop, NULL);
	touch(cold, COLD);
	return 0;
}

static const struct {
	const char *name;
	void (*run)(void);
} modes[] = {
	{ "unmapped", unmapped },
	{ "discarded", discarded },
	{ "trimmed", trimmed },
	{ "in_child", in_child },
	{ "spawned", spawned },
	{ "exit_in_thread", exit_in_thread },
	{ "killed", killed },
	{ "replaced", replaced },
	{ "nested", nested },
	{ "twice", twice },
	{ "often", often },
	{ "across_pages", across_pages },
	{ "unused_loads", unused_loads },
	{ "by_the_kernel", by_the_kernel },
	{ "new_memory", new_memory },
	{ "undumpable", nested },
	{ "shrunk", shrunk },
	{ "mapped_over", mapped_over },
	{ "detached", detached },
	{ "freed", freed },
	{ "freed_in_pieces", freed_in_pieces },
	{ "unmapped_directly", unmapped_directly },
	{ "unmapped_past_wrappers", unmapped_past_wrappers },
	{ "restless_heap", restless_heap },
	{ "mostly_large", mostly_large },
	{ "shared_with_children", shared_with_children },
	{ "shared_after_a_release", shared_after_a_release },
	{ "unwritten", unwritten },
};

int main(int argc, char **argv)
{
	cold = map(COLD);
	touch(cold, COLD);
	if (argc == 2 && strcmp(argv[1], "serve") == 0)
		return serve();
	for (size_t i = 0; argc == 2 && i < sizeof modes / sizeof *modes; i++) {
		if (strcmp(argv[1], modes[i].name) != 0)
			continue;
		prctl(PR_SET_DUMPABLE, strcmp(argv[1], "undumpable") != 0);
		PROFRUN_REGION_BEGIN("outer");
		modes[i].run();
		PROFRUN_REGION_END("outer");
		touch(cold, COLD);
		return 0;
	}
	return 2;
}
