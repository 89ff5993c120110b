/* The unwinder beside libunwind, on this very process. */
#define UNW_LOCAL_ONLY
#include <dlfcn.h>
#include <errno.h>
#include <libunwind.h>
#include <math.h>
#include <regex.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/uio.h>

#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/inject/inject.h"
#include "lib/unwind/unwind.h"
#include "tests/unit/unit.h"

enum { MOMENT_COUNT = 1500, FRAME_LIMIT = 128, COPY_BYTES = 24 << 10 };

static struct moment {
	struct snapshot snapshot;
	unsigned char copy[COPY_BYTES];
	uintptr_t frames[FRAME_LIMIT];
	size_t depth;
} * moments;
static volatile sig_atomic_t moment_count;

static long copy_readable(unsigned char *copy, uintptr_t start)
{
	long size = 0;
	for (; size < COPY_BYTES && inject_is_readable(start + size); size += sizeof(uintptr_t))
		memcpy(copy + size, (const void *)(start + size), sizeof(uintptr_t));
	return size;
}

static void ask_libunwind(struct moment *moment, void *context)
{
	unw_cursor_t cursor;
	unw_word_t address;
	if (unw_init_local2(&cursor, context, UNW_INIT_SIGNAL_FRAME) != 0)
		return;
	while (unw_get_reg(&cursor, UNW_REG_IP, &address) == 0 && address) {
		moment->frames[moment->depth++] = address;
		if (moment->depth == FRAME_LIMIT || unw_step(&cursor) <= 0)
			break;
	}
}

static void take_snapshot(struct moment *moment, void *context)
{
	struct snapshot *snapshot = &moment->snapshot;
	registers_from_context(snapshot->registers, context);
	struct iovec to = { moment->copy, COPY_BYTES };
	struct iovec from = { (void *)snapshot->registers[REGISTER_SP], COPY_BYTES };
	long size = syscall(SYS_process_vm_readv, getpid(), &to, 1L, &from, 1L, 0L);
	if (size < 0 && errno == ENOSYS) /* under qemu-user */
		size = copy_readable(moment->copy, (uintptr_t)from.iov_base);
	snapshot->stack = moment->copy;
	snapshot->stack_size = size > 0 ? size : 0;
	snapshot->stack_goes_on = size == COPY_BYTES;
}

static void take_moment(int signal_number, siginfo_t *info, void *context)
{
	if (moment_count == MOMENT_COUNT)
		return;
	int saved = errno;
	struct moment *moment = &moments[moment_count++];
	take_snapshot(moment, context);
	ask_libunwind(moment, context);
	/* Armed afresh, so that the work gets its turn however slow this handler is. */
	if (moment_count < MOMENT_COUNT)
		setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = 100 }, NULL);
	errno = saved;
}

static int compare_as_text(const void *a, const void *b)
{
	char left[32], right[32];
	snprintf(left, sizeof left, "%g", sin(*(const int *)a));
	snprintf(right, sizeof right, "%g", sin(*(const int *)b));
	return strcmp(left, right);
}

static void read_clocks(int signal_number)
{
	for (int i = 0; i < 1000; i++)
		clock_monotonic_ns();
}

/* Callbacks, PLTs, libm, large frames, and the vDSO inside a signal handler. */
static void varied_work(void)
{
	int numbers[32];
	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		numbers[i] = i + moment_count;
	qsort(numbers, COUNT_OF(numbers), sizeof *numbers, compare_as_text);
	regex_t pattern;
	if (regcomp(&pattern, "(a|b)*c[0-9]{2,5}", REG_EXTENDED) == 0)
		regfree(&pattern);
	raise(SIGUSR1);
}

/* Only after a signal frame is a caller's address exact, and not one past its call. */
static bool agrees(struct space *space, const struct call_stack *stack, const struct moment *moment)
{
	if (stack->depth > moment->depth ||
	    (stack->end == STACK_ROOT && stack->depth < moment->depth))
		return false;
	for (size_t i = 0; i < stack->depth; i++) {
		const struct rule *callee = i ? stack->sites[i - 1]->rule : NULL;
		bool is_exact = i == 0 || (callee && callee->is_signal_frame);
#ifdef __aarch64__
		is_exact |= stack->sites[i]->rule && stack->sites[i]->rule->is_signal_frame;
#endif
		if (stack->sites[i] != space_site(space, moment->frames[i] - !is_exact))
			return false;
	}
	return true;
}

/* On AArch64 libunwind knows the signal trampoline only by its first instruction. From the second
 * it follows the stale link register back to the first, and so reports that frame twice. */
static void drop_repeated_trampoline(const struct call_stack *stack, struct moment *moment)
{
	const struct rule *leaf = stack->depth ? stack->sites[0]->rule : NULL;
	if (leaf && leaf->is_signal_frame && moment->depth > 1 &&
	    moment->frames[1] + 4 == moment->frames[0])
		memmove(&moment->frames[1], &moment->frames[2],
			(--moment->depth - 1) * sizeof *moment->frames);
}

/* As for a blocked thread. The stack may be cut, but no caller may be wrong. */
static bool agrees_from_pc_and_sp(struct space *space, const struct moment *moment)
{
	static struct call_stack stack;
	struct snapshot bare = moment->snapshot;
	for (int i = 0; i < REGISTER_COUNT; i++)
		if (i != REGISTER_PC && i != REGISTER_SP)
			bare.registers[i] = 0;
	bare.only_pc_and_sp = true;
	stack.depth = 0;
	unwind(space, &bare, &stack);
	return stack.guessed || agrees(space, &stack, moment);
}

static void read_own_maps(struct space *space)
{
	AUTO_TEXT struct text maps = { 0 };
	CU_ASSERT_FATAL(file_read("/proc/self/maps", 1 << 24, &maps, NULL));
	space_read_maps(space, maps.data, 0);
}

TEST(the_unwinder_agrees_with_libunwind)
{
	moments = xcalloc(MOMENT_COUNT, sizeof *moments);
	signal(SIGUSR1, read_clocks);
	sigaction(SIGALRM,
		  &(struct sigaction){ .sa_sigaction = take_moment, .sa_flags = SA_SIGINFO }, NULL);
	/* The first round binds every call, and on AArch64 libunwind crashes inside that. The next
	 * test has an answer for it that does not come from libunwind. */
	do {
		varied_work();
		if (!moment_count)
			raise(SIGALRM);
	} while (moment_count < MOMENT_COUNT);

	static struct call_stack stack;
	struct modules modules = { 0 };
	struct space space = { .modules = &modules };
	read_own_maps(&space);
	size_t wrong_from_pc_and_sp = 0, rooted = 0, different = 0, through_signal = 0;
	for (size_t i = 0; i < MOMENT_COUNT; i++) {
		stack.depth = 0;
		unwind(&space, &moments[i].snapshot, &stack);
		rooted += stack.end == STACK_ROOT;
		drop_repeated_trampoline(&stack, &moments[i]);
		different += !stack.guessed && !agrees(&space, &stack, &moments[i]);
		for (size_t j = 0; j < stack.depth; j++)
			through_signal +=
				stack.sites[j]->rule && stack.sites[j]->rule->is_signal_frame;
		wrong_from_pc_and_sp += !agrees_from_pc_and_sp(&space, &moments[i]);
	}
	CU_ASSERT_EQUAL(wrong_from_pc_and_sp, 0);
	printf("# %zu rooted, %zu through a signal, %zu differ\n", rooted, through_signal,
	       different);
	CU_ASSERT_EQUAL(different, 0);
	CU_ASSERT(rooted > MOMENT_COUNT * 0.98);
	CU_ASSERT(through_signal > 10);
	space_clear(&space);
	modules_free(&modules);
	free(moments);
}

#ifdef __GLIBC__ /* musl binds every call at the start */
/* Goes through the PLT even under -fno-plt. Nothing else here calls this function of libdw. */
void jump_to_unbound(void *unused);
__asm__(".pushsection .text\n.balign 4\njump_to_unbound:\n"
#ifdef __aarch64__
	"b dwfl_version\n"
#else
	"jmp dwfl_version@PLT\n"
#endif
	".popsection");

static struct moment binding;
static void *name_page;

static void stop_the_loader(int signal_number, siginfo_t *info, void *context)
{
	mprotect(name_page, 1, PROT_READ | PROT_EXEC);
	take_snapshot(&binding, context);
}

/* The loader faults when it compares the function's name with the library's copy of it. */
__attribute__((noinline)) static void call_unbound(void)
{
	Dl_info found;
	CU_ASSERT_FATAL(dladdr(dlsym(RTLD_DEFAULT, "dwfl_version"), &found));
	name_page = (void *)((uintptr_t)found.dli_sname & -(uintptr_t)getpagesize());
	struct sigaction stop = { .sa_sigaction = stop_the_loader, .sa_flags = SA_SIGINFO }, before;
	sigaction(SIGSEGV, &stop, &before);
	unw_context_t context;
	(void)unw_getcontext(&context);
	ask_libunwind(&binding, &context);
	mprotect(name_page, 1, PROT_NONE);
	jump_to_unbound(NULL);
	sigaction(SIGSEGV, &before, NULL);
	CU_ASSERT_FATAL(binding.snapshot.stack_size > 0);
}

TEST(a_stack_goes_on_through_the_binding_of_a_call)
{
	call_unbound();
	static struct call_stack stack;
	struct modules modules = { 0 };
	struct space space = { .modules = &modules };
	read_own_maps(&space);
	unwind(&space, &binding.snapshot, &stack);
	CU_ASSERT_EQUAL(stack.end, STACK_ROOT);
	CU_ASSERT_FALSE(stack.guessed);
	CU_ASSERT_FATAL(binding.depth > 3 && stack.depth > binding.depth);
	struct site **callers = stack.sites + stack.depth - binding.depth;
	CU_ASSERT_PTR_NOT_EQUAL(callers[-1]->module, callers[0]->module);
	for (size_t i = 1; i < binding.depth; i++)
		CU_ASSERT_PTR_EQUAL(callers[i], space_site(&space, binding.frames[i] - 1));
	space_clear(&space);
	modules_free(&modules);
}
#endif
