/* Blocks that are lost, and blocks that only look so.        lost SCENE
 * Each block from site_lost is lost at exit, and none from site_held. */
#include <err.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "scene_table.h"

static void *volatile global;
static __thread void *volatile thread_local_pointer;
static sem_t ready;

STEP void **site_lost(size_t size, void *next)
{
	void **block = calloc(1, size);
	*block = next;
	return block;
}

STEP void **site_held(size_t size, void *next)
{
	void **block = calloc(1, size);
	*block = next;
	return block;
}

/* Overwrites what earlier calls left on the stack. */
STEP void wipe_stack(void)
{
	char room[16384];
	KEEP(memset(room, 0, sizeof room));
}

STEP void lose(size_t size)
{
	KEEP(site_lost(size, NULL));
}

/* A list of 100 and a cycle of 3, of which one block each is lost directly. */
static void shapes(void)
{
	void **list = NULL, **cycle = site_lost(200, NULL);
	for (int i = 0; i < 100; i++)
		list = site_lost(100, list);
	*cycle = site_lost(200, site_lost(200, cycle));
	KEEP(list);
}

/* The last block before glibc's free space, which libc's own data seems to point into. */
static void last_block(void)
{
	lose(24);
}

static void holders(void)
{
	void **mapped =
		mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	global = (char *)site_held(1000, site_held(1 << 20, site_held(16, NULL))) + 500;
	thread_local_pointer = site_held(32, NULL);
	mapped[0] = site_held(48, NULL);

	void **freed = site_held(4000, NULL);
	freed[100] = site_lost(64, NULL);
	KEEP(freed);
	free(freed);
}

/* memcheck does not look in such pages. */
static void protected_page(void)
{
	void **mapped =
		mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	mapped[0] = site_held(48, NULL);
	mprotect(mapped, 8192, PROT_NONE);
	lose(16);
}

static void *wait_with_pointers(void *unused)
{
	void *volatile on_stack = site_held(64, NULL);
	thread_local_pointer = site_held(80, NULL);
	lose(96);
	void *in_register = site_held(112, NULL);
	wipe_stack();
	int poller = epoll_create1(0);
	sem_post(&ready);
	epoll_wait(poller, &(struct epoll_event){ 0 }, 1, -1);
	KEEP(in_register);
	KEEP(on_stack);
	_exit(9); /* it was interrupted */
}

static void *lose_and_end(void *unused)
{
	lose(128);
	return NULL;
}

static void threads(void)
{
	pthread_t thread;
	for (int i = 0; i < 3; i++) {
		pthread_create(&thread, NULL, wait_with_pointers, NULL);
		sem_wait(&ready);
	}
	pthread_create(&thread, NULL, lose_and_end, NULL);
	pthread_join(thread, NULL);
}

static void *keep_in_thread_local(void *unused)
{
	thread_local_pointer = site_lost(256, NULL);
	return NULL;
}

/* libc keeps the stacks of these threads for reuse, with their thread-local storage. */
static void ended_threads(void)
{
	pthread_t each[3];
	for (int i = 0; i < 3; i++)
		pthread_create(&each[i], NULL, keep_in_thread_local, NULL);
	for (int i = 0; i < 3; i++)
		pthread_join(each[i], NULL);
}

/* Its list is held by a block that is forever being moved. */
static void *churn(void *unused)
{
	void **table = site_held(64, site_held(64, site_held(64, NULL)));
	sem_post(&ready);
	for (size_t round = 0; table; round++) {
		table = realloc(table, 64 + round % 2 * 200000);
		free(site_held(32, NULL));
	}
	return NULL;
}

static void busy_threads(void)
{
	pthread_t thread;
	lose(144);
	for (int i = 0; i < 3; i++) {
		pthread_create(&thread, NULL, churn, NULL);
		sem_wait(&ready);
	}
}

/* The child's own block hangs from one that it inherited. What the parent lost counts once. */
static void forks(void)
{
	lose(160);
	wipe_stack();
	global = site_held(16, NULL);
	if (fork() == 0) {
		*(void **)global = site_held(176, NULL);
		lose(192);
		wipe_stack();
		_exit(0);
	}
	wait(NULL);
}

static void exit_in_a_call(void)
{
	void *held = site_held(208, NULL);
	lose(224);
	wipe_stack();
	if (!global)
		exit(0);
	free(held);
}

static void exit_inside_libc(void)
{
	void *volatile held = site_held(208, NULL);
	lose(224);
	wipe_stack();
	errx(0, "%d", held != NULL);
}

/* The only pointer to its block lies below the array that `function` runs on. */
STEP void hold_and_switch(char *stack, size_t size, void (*function)(void))
{
	static ucontext_t suspended, coroutine;
	getcontext(&coroutine);
	coroutine.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = size };
	makecontext(&coroutine, function, 0);
	void *volatile held = site_held(777, NULL);
	wipe_stack();
	swapcontext(&suspended, &coroutine);
	free(held);
}

STEP void run_on_local_array(void (*function)(void))
{
	char stack[1 << 17];
	hold_and_switch(stack, sizeof stack, function);
	KEEP(stack);
}

static void lose_and_wipe(void)
{
	lose(40);
	wipe_stack();
}

static void lose_and_exit(void)
{
	lose_and_wipe();
	exit(0);
}

static void exit_in_coroutine(void)
{
	run_on_local_array(lose_and_exit);
}

/* With no context to go on with, libc exits. */
static void last_coroutine_returns(void)
{
	run_on_local_array(lose_and_wipe);
}

static void wait_forever(void)
{
	sem_post(&ready);
	for (;;)
		pause();
}

static void *wait_in_coroutine(void *unused)
{
	run_on_local_array(wait_forever);
	return NULL;
}

static void thread_in_coroutine(void)
{
	pthread_t thread;
	pthread_create(&thread, NULL, wait_in_coroutine, NULL);
	sem_wait(&ready);
	lose_and_wipe();
}

/* As a coroutine library does it, which marks its first frame as the outermost. */
_Noreturn void call_on_stack(char *top, void (*function)(void));
#ifdef __x86_64__
#define SWITCH ".cfi_undefined rip; mov %rdi, %rsp; call *%rsi; ud2"
#else
#define SWITCH ".cfi_undefined x30; mov sp, x0; blr x1; brk 0"
#endif
__asm__(".pushsection .text; call_on_stack: .cfi_startproc; " SWITCH "; .cfi_endproc; .popsection");

STEP void hold_and_switch_by_hand(char *top, void (*function)(void))
{
	void *volatile held = site_held(777, NULL);
	wipe_stack();
	KEEP(&held);
	call_on_stack(top, function);
}

STEP void run_by_hand(void (*function)(void))
{
	_Alignas(16) char stack[1 << 17];
	hold_and_switch_by_hand(stack + sizeof stack, function);
}

static void exit_after_own_switch(void)
{
	run_by_hand(lose_and_exit);
}

static void *wait_after_own_switch(void *unused)
{
	run_by_hand(wait_forever);
	return NULL;
}

static void thread_after_own_switch(void)
{
	pthread_t thread;
	pthread_create(&thread, NULL, wait_after_own_switch, NULL);
	sem_wait(&ready);
	lose_and_wipe();
}

static void exit_at_signal(int number)
{
	_exit(0);
}

STEP void hold_and_raise(void)
{
	lose(40);
	void *volatile held = site_held(777, NULL);
	wipe_stack();
	raise(SIGUSR1);
	free(held);
}

static void exit_on_signal_stack(void)
{
	char stack[1 << 17];
	struct sigaction action = { .sa_handler = exit_at_signal, .sa_flags = SA_ONSTACK };
	sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof stack }, NULL);
	sigaction(SIGUSR1, &action, NULL);
	hold_and_raise();
	KEEP(stack);
}

/* It waits for the stop signal, which it does not handle and must not seem to. */
static void server(void)
{
	struct sigaction action;
	global = site_held(16, NULL);
	lose(240);
	wipe_stack();
	if (sigaction(SIGTERM, NULL, &action) != 0 || action.sa_handler != SIG_DFL ||
	    signal(SIGTERM, SIG_DFL) != SIG_DFL)
		abort();
	fclose(fopen("ready", "w"));
	for (;;)
		global = realloc(global, 16);
}

static void killed_child(void)
{
	if (fork() == 0) {
		lose(16);
		raise(SIGKILL);
	}
	wait(NULL);
}

static void broken_pipe(void)
{
	if (fork() == 0) {
		int ends[2];
		global = site_held(32, NULL);
		lose(48);
		wipe_stack();
		if (pipe(ends) == 0 && close(ends[0]) == 0 && write(ends[1], "y", 1) < 0)
			_exit(1);
	}
	int status;
	wait(&status);
	if (!WIFSIGNALED(status) || WTERMSIG(status) != SIGPIPE)
		abort();
}

static void terminated_child(void)
{
	int ends[2], status;
	pid_t child = pipe(ends) == 0 ? fork() : -1;
	if (child == 0) {
		global = site_held(16, NULL);
		lose(80);
		wipe_stack();
		for (close(ends[1]);;)
			global = realloc(global, 16);
	}
	close(ends[1]);
	if (child < 0 || read(ends[0], &status, 1) != 0 || kill(child, SIGTERM) != 0 ||
	    wait(&status) != child || WTERMSIG(status) != SIGTERM)
		abort();
}

/* Leaves copies of a pointer all over the dead stack. */
STEP void lose_and_smear(size_t size)
{
	void *volatile room[2048], *block = site_lost(size, NULL);
	for (size_t i = 0; i < sizeof room / sizeof *room; i++)
		room[i] = block;
}

/* The signal's frame falls on stale pointers, and the only pointer to a block is in a register. */
static void signal_over_stale_pointers(void)
{
	int status;
	if (fork() == 0) {
		pid_t self = getpid();
		syscall(SYS_kill, self, 0); /* so the loader has bound it */
		lose_and_smear(56);
		void *in_register = site_held(72, NULL);
#ifndef __x86_64__
		wipe_stack();
#endif
		syscall(SYS_kill, self, SIGTERM);
		KEEP(in_register);
	}
	if (wait(&status) < 0 || WTERMSIG(status) != SIGTERM)
		abort();
}

static volatile int is_spinning;

/* As in the middle of a memmove, the only pointer is in the upper half of a vector register. */
static void *spin_with_pointer(void *unused)
{
#ifdef __x86_64__
	if (__builtin_cpu_supports("avx"))
		__asm__ volatile(
			"vmovq %0, %%xmm0; vinsertf128 $1, %%xmm0, %%ymm0, %%ymm15;"
			"vpxor %%xmm0, %%xmm0, %%xmm0; vblendpd $3, %%ymm0, %%ymm15, %%ymm15;"
			"movq $0, %0; movl $1, %1; 1: pause; jmp 1b"
			: "+m"(global), "=m"(is_spinning));
#endif
	for (;;)
		is_spinning = 1;
	return NULL;
}

static void thread_with_wide_register(void)
{
	pthread_t thread;
	global = site_held(104, NULL);
	pthread_create(&thread, NULL, spin_with_pointer, NULL);
	while (!is_spinning)
		usleep(1000);
	lose_and_wipe();
}

/* Nothing tells this copy from a pointer that is in use. */
static void stale_pointer_in_a_block(void)
{
	void **block = site_held(64, NULL);
	block[4] = site_lost(88, NULL);
	KEEP(block);
	free(block);
	global = malloc(64);
}

static void held_by_epoll(void)
{
	int instance = epoll_create1(0), ends[2];
	struct epoll_event event = { EPOLLIN, { .ptr = site_held(1000, site_held(24, NULL)) } };
	if (pipe(ends) != 0 || epoll_ctl(instance, EPOLL_CTL_ADD, ends[0], &event) != 0)
		err(1, "epoll");
	lose_and_wipe();
}

struct __attribute__((packed)) packed_link {
	char tag;
	struct packed_link *next;
};

/* In a variable, in a list of blocks of 9 bytes, and at each seam of a large block. */
static void packed_pointers(void)
{
	enum { LARGE = 1 << 20, SEAM = 4096 };
	static volatile struct packed_link first;
	for (int i = 0; i < 1000; i++) {
		struct packed_link *link = (void *)site_held(sizeof *link, NULL);
		*link = (struct packed_link){ 1, first.next };
		first.next = link;
	}
	char *large = global = site_held(LARGE, NULL);
	for (size_t at = SEAM; at < LARGE; at += SEAM)
		((struct packed_link *)(large + at - 4))->next = (void *)site_held(32, NULL);
	lose_and_wipe();
}

static void nothing(void)
{
	global = site_held(16, NULL);
}

static void raw_fork(void)
{
	global = site_held(16, NULL);
	if (syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) == 0) {
		*(void **)global = site_held(16, NULL);
		_exit(0);
	}
	wait(NULL);
}

static void two_calls_on_one_line(void)
{
	global = malloc(100), global = malloc(200), global = NULL;
	wipe_stack();
}

static void secretive(void)
{
	prctl(PR_SET_DUMPABLE, 0);
	lose(16);
}

SCENES(SCENE(shapes), SCENE(last_block), SCENE(holders), SCENE(protected_page), SCENE(threads),
       SCENE(ended_threads), SCENE(busy_threads), SCENE(forks), SCENE(exit_in_a_call),
       SCENE(exit_inside_libc), SCENE(server), SCENE(broken_pipe), SCENE(terminated_child),
       SCENE(nothing), SCENE(held_by_epoll), SCENE(packed_pointers),
       SCENE(thread_with_wide_register), SCENE(signal_over_stale_pointers),
       SCENE(stale_pointer_in_a_block), SCENE(killed_child), SCENE(raw_fork), SCENE(secretive),
       SCENE(two_calls_on_one_line), SCENE(exit_in_coroutine), SCENE(last_coroutine_returns),
       SCENE(thread_in_coroutine), SCENE(exit_on_signal_stack), SCENE(exit_after_own_switch),
       SCENE(thread_after_own_switch))
