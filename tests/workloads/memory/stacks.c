/* Stacks that are hard to unwind. Each scene, named on the command line, makes 100 blocks
 * in site_leaf for each way that it has of getting there: enough for the tracer to know the stack
 * first as a rare one and then as a frequent one. */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "../awkward/awkward.h"

enum { STACK_SIZE = 64 << 10 };

static SITE void site_leaf(void)
{
	CHURN(100, 100);
}

static ucontext_t scheduler, contexts[2];

static SITE void first_coroutine(void)
{
	site_leaf();
	swapcontext(&contexts[0], &scheduler);
	site_leaf();
}

static SITE void second_coroutine(void)
{
	site_leaf();
	swapcontext(&contexts[1], &scheduler);
	site_leaf();
}

/* Nothing is mapped above either stack. The second time, each runs on the other's. */
static void coroutines(void)
{
	char *area = mmap(NULL, 4 * STACK_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	for (int turn = 0; turn < 2; turn++) {
		for (int i = 0; i < 2; i++) {
			char *stack = area + 2 * STACK_SIZE * (i ^ turn);
			CHECK(mprotect(stack, STACK_SIZE, PROT_READ | PROT_WRITE) == 0);
			getcontext(&contexts[i]);
			contexts[i].uc_stack = (stack_t){ .ss_sp = stack, .ss_size = STACK_SIZE };
			contexts[i].uc_link = &scheduler;
			makecontext(&contexts[i], i ? second_coroutine : first_coroutine, 0);
		}
		for (int i = 0; i < 4; i++)
			swapcontext(&scheduler, &contexts[i % 2]);
	}
	CHECK(munmap(area, 4 * STACK_SIZE) == 0);
	CHURN(1, 100);
}

static SITE void handler(int number)
{
	site_leaf();
}

static SITE void on_own_stack(void)
{
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler }, NULL);
	raise(SIGUSR1);
}

static SITE void on_other_stack(void)
{
	static char stack[STACK_SIZE];
	sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof stack }, NULL);
	sigaction(SIGUSR2, &(struct sigaction){ .sa_handler = handler, .sa_flags = SA_ONSTACK },
		  NULL);
	raise(SIGUSR2);
}

static SITE void sized(size_t size)
{
	KEEP(alloca(size));
	site_leaf();
}

static SITE void realigned(size_t size)
{
	_Alignas(256) char aligned[256];
	KEEP(aligned);
	KEEP(alloca(size));
	site_leaf();
}

/* Both reach site_leaf at the same addresses, by different sizes of frame. */
static SITE void shallow(void)
{
	for (size_t size = 512; size < 1024; size += 16) {
		sized(size);
		realigned(size);
	}
}

static SITE void deep(void)
{
	char padding[256];
	KEEP(padding);
	for (size_t size = 256; size < 768; size += 16) {
		sized(size);
		realigned(size);
	}
}

static inline void turn(unsigned path);

static SITE void left(unsigned path)
{
	turn(path);
	KEEP(&path);
}

static SITE void right(unsigned path)
{
	turn(path);
	KEEP(&path);
}

static SITE void site_turned(void)
{
	CHURN(1, 100);
}

/* The bits under the highest say which way, from the lowest. */
static inline __attribute__((always_inline)) void turn(unsigned path)
{
	if (path == 1)
		site_turned();
	else
		(path & 1 ? right : left)(path >> 1);
}

/* Paths of one length differ in nothing but a return address far from the leaf. Each path under 512
 * makes `path % 70` blocks, in a mixed order. */
static void tangle(void)
{
	for (unsigned round = 0; round < 70; round++)
		for (unsigned i = 1; i < 512; i++) {
			unsigned path = i * (2 * round + 1) % 512;
			if (round < path % 70)
				turn(path);
		}
}

#ifdef __x86_64__
/* A frame that is found from rbx, which only libunwind follows. */
void through_rbx(void (*function)(void));
__asm__(".text\n.type through_rbx, @function\nthrough_rbx: .cfi_startproc\n"
	"push %rbx\n.cfi_def_cfa_offset 16\n.cfi_offset rbx, -16\n"
	"mov %rsp, %rbx\n.cfi_def_cfa_register rbx\nsub $64, %rsp\ncall *%rdi\n"
	"mov %rbx, %rsp\n.cfi_def_cfa_register rsp\npop %rbx\n.cfi_def_cfa_offset 8\nret\n"
	".cfi_endproc\n.size through_rbx, . - through_rbx");

/* Generated code with no tables, and a frame pointer that leads nowhere. */
static void generated(void)
{
	static const unsigned char code[] = { 0x55, 0xbd, 0x00, 0x10, 0x00,
					      0x00, 0xff, 0xd7, 0x5d, 0xc3 };
	void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memcpy(page, code, sizeof code);
	CHECK(mprotect(page, 4096, PROT_READ | PROT_EXEC) == 0);
	((void (*)(void (*)(void)))page)(site_leaf);
}
#endif

int main(int argc, char **argv)
{
	if (strcmp(argv[1], "coroutines") == 0) {
		coroutines();
	} else if (strcmp(argv[1], "signals") == 0) {
		on_own_stack();
		on_other_stack();
	} else if (strcmp(argv[1], "variable") == 0) {
		shallow();
		deep();
	} else if (strcmp(argv[1], "tangle") == 0) {
		tangle();
#ifdef __x86_64__
	} else if (strcmp(argv[1], "unusual") == 0) {
		through_rbx(site_leaf);
	} else if (strcmp(argv[1], "generated") == 0) {
		generated();
#endif
	} else {
		return 2;
	}
	return 0;
}
