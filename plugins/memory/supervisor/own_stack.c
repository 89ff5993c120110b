#include "plugins/memory/supervisor/own_stack.h"

#if defined(__x86_64__) || defined(__aarch64__)

#include <sys/user.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/unwind/unwind.h"

enum { COPY_LIMIT = 16 << 20 };

/* Most processes of a workload have the same libraries, so each is read once. */
static struct modules modules;

static void take_registers(uint64_t *registers, const struct stopped_thread *thread)
{
	struct user_regs_struct user;
	memcpy(&user, thread->registers, sizeof user);
#ifdef __x86_64__
	const uint64_t words[REGISTER_COUNT] = { user.rax, user.rdx, user.rcx, user.rbx, user.rsi,
						 user.rdi, user.rbp, user.rsp, user.r8,	 user.r9,
						 user.r10, user.r11, user.r12, user.r13, user.r14,
						 user.r15, user.rip };
	memcpy(registers, words, sizeof words);
#else
	memcpy(registers, &user, REGISTER_COUNT * sizeof *registers);
#endif
}

static bool is_in_libc(const struct site *site)
{
	const char *name = path_base(site->module->path);
	return str_starts(name, "libc.so") || str_starts(name, "libc-2.");
}

static bool unwinds_to_libc(const struct address_space *space, const struct area *area,
			    struct snapshot snapshot)
{
	uint64_t stack_pointer = snapshot.registers[REGISTER_SP];
	size_t size = area->mapping.end - stack_pointer;
	AUTO_FREE unsigned char *copy = size <= COPY_LIMIT ? xmalloc(size) : NULL;
	if (!copy || !address_space_read(space, stack_pointer, copy, size))
		return false;
	snapshot.stack = copy;
	snapshot.stack_size = size;
	struct space code = { .modules = &modules, .pid = space->tid };
	AUTO_FREE struct call_stack *stack = xcalloc(1, sizeof *stack);
	if (space_read_proc(&code, space->tid))
		unwind(&code, &snapshot, stack);
	space_clear(&code);
	/* The first thread's root is the program's entry point, which calls libc. */
	return stack->end == STACK_ROOT && stack->depth >= 2 &&
	       (is_in_libc(stack->sites[stack->depth - 1]) ||
		is_in_libc(stack->sites[stack->depth - 2]));
}

bool is_on_own_stack(const struct address_space *space, const struct area *area,
		     const struct stopped_thread *thread)
{
	struct snapshot snapshot = { 0 };
	take_registers(snapshot.registers, thread);
	return unwinds_to_libc(space, area, snapshot);
}

bool waits_on_own_stack(const struct address_space *space, const struct area *area,
			struct thread_position position)
{
	return unwinds_to_libc(space, area,
			       (struct snapshot){ { [REGISTER_PC] = position.pc,
						    [REGISTER_SP] = position.sp,
						    [REGISTER_FP] = position.fp } });
}

#else

bool waits_on_own_stack(const struct address_space *space, const struct area *area,
			struct thread_position position)
{
	return false;
}

bool is_on_own_stack(const struct address_space *space, const struct area *area,
		     const struct stopped_thread *thread)
{
	return false;
}

#endif
