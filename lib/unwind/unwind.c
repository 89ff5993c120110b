#include "lib/unwind/unwind.h"

#include <signal.h>
#include <stddef.h>

#include "lib/unwind/prologue.h"

enum { SIGNAL_FRAME_LIMIT = 64 << 10 };

struct walk {
	struct space *space;
	const struct snapshot *snapshot;
	uint64_t registers[REGISTER_COUNT];
	uint64_t unknown; /* the registers whose values are not, as bits */
	bool interrupted; /* the frame stands at any instruction, and not after a call */
	bool changed_stacks; /* at a signal frame, so the copy is of no more use */
};

static bool take_guess(struct walk *walk, uint64_t return_address, uint64_t sp)
{
	return_address &= CODE_ADDRESS_MASK;
	if (!space_site(walk->space, return_address - 1))
		return false;
	walk->registers[REGISTER_PC] = return_address;
	walk->registers[REGISTER_SP] = sp;
	return true;
}

/* For code that has made no frame: a PLT entry, a system call's stub, a function's first step. */
static bool guess_no_frame(struct walk *walk)
{
	uint64_t sp = walk->registers[REGISTER_SP];
#ifdef HAVE_LINK_REGISTER
	return take_guess(walk, walk->registers[REGISTER_LINK], sp); /* 0 if unknown */
#else
	uint64_t return_address;
	if (!snapshot_read(walk->snapshot, sp, &return_address))
		return false;
	/* In code that does have a frame, this word can be any pointer to a function. */
	const struct site *site = space_site(walk->space, return_address - 1);
	return site && site_may_end_call(site) && take_guess(walk, return_address, sp + 8);
#endif
}

static bool guess_frame_pointer(struct walk *walk)
{
	uint64_t fp = walk->registers[REGISTER_FP], return_address;
	return !(walk->unknown & REGISTER_BIT(REGISTER_FP)) && fp >= walk->registers[REGISTER_SP] &&
	       snapshot_read(walk->snapshot, fp + 8, &return_address) &&
	       take_guess(walk, return_address, fp + 16) &&
	       snapshot_read(walk->snapshot, fp, &walk->registers[REGISTER_FP]);
}

static bool guess(struct walk *walk, const struct module *module)
{
#ifdef HAVE_LINK_REGISTER
	/* In a file that has tables, what they leave out is PLT entries and stubs. Elsewhere the
	 * link register holds some return address even where it is stale, so it comes last. */
	if (walk->interrupted && module->eh_frame && guess_no_frame(walk))
		return true;
	return guess_frame_pointer(walk) || (walk->interrupted && guess_no_frame(walk));
#else
	return (walk->interrupted && guess_no_frame(walk)) || guess_frame_pointer(walk);
#endif
}

/* For a frame without a table: whether its frame pointer leads just past the copy. */
static bool frame_is_past_copy(const struct walk *walk)
{
	enum { PLAUSIBLE_FRAME_BYTES = 64 << 10 };
	uint64_t copy_end = walk->snapshot->registers[REGISTER_SP] + walk->snapshot->stack_size;
	return walk->registers[REGISTER_FP] + 16 - copy_end < PLAUSIBLE_FRAME_BYTES;
}

/* At any other instruction, as in a page fault, the frame may be half made or half undone. */
static bool follows_system_call(const struct site *site)
{
	size_t size = 0;
	const char *file = elf_rawfile(site->module->file.elf, &size);
	return file && site->offset >= 2 && site->offset <= size &&
	       memcmp(file + site->offset - 2, "\x0f\x05", 2) == 0;
}

/* The stack is aligned at a call, which also accounts for a push that saves nothing. The result
 * must lead to a return address that follows a call. */
static bool recover_frame_pointer(struct walk *walk, struct site *site)
{
	uint64_t bytes, return_address;
	if ((walk->interrupted && !follows_system_call(site)) ||
	    !prologue_frame_bytes(site, &bytes))
		return false;
	uint64_t fp = (walk->registers[REGISTER_SP] + bytes + 15) & ~UINT64_C(15);
	if (!snapshot_read(walk->snapshot, fp + 8, &return_address))
		return false;
	const struct site *caller = space_site(walk->space, return_address - 1);
	walk->registers[REGISTER_FP] = fp;
	return caller && site_may_end_call(caller);
}

static bool has_needed_registers(struct walk *walk, struct site *site)
{
	uint64_t lacking = site->rule->needed & walk->unknown;
	if (lacking && (lacking != REGISTER_BIT(REGISTER_FP) || !recover_frame_pointer(walk, site)))
		return false;
	walk->unknown &= ~site->rule->restored;
	return true;
}

/* False once the stack has ended, which sets how. Only a table can declare the root: a return
 * address of 0 is also what a wrong table finds. */
static bool step(struct walk *walk, struct site *site, struct call_stack *stack)
{
	const struct rule *rule = site->rule;
	uint64_t sp = walk->registers[REGISTER_SP];
	/* A goroutine starts with no frame pointer, which shows its root in a stripped file too. */
	if (rule ? rule->is_root
		 : site->module->is_go && !walk->registers[REGISTER_FP] &&
			    !(walk->unknown & REGISTER_BIT(REGISTER_FP))) {
		stack->end = STACK_ROOT;
		return false;
	}
	if (site->leaves_stack)
		return false;
	if (rule && walk->unknown && !has_needed_registers(walk, site))
		return false;
	if (rule ? !rule_follow(rule, walk->snapshot, walk->registers)
		 : !guess(walk, site->module)) {
		if (walk->changed_stacks)
			stack->end = STACK_ALTERNATE;
		else if (walk->snapshot->stack_goes_on && (rule || frame_is_past_copy(walk)))
			stack->end = STACK_TOO_DEEP;
		else if (rule && !stack->guessed)
			stack->end = STACK_UNREADABLE;
		return false;
	}
	stack->guessed |= !rule;
	walk->changed_stacks = rule && rule->is_signal_frame &&
			       walk->registers[REGISTER_SP] - sp > SIGNAL_FRAME_LIMIT;
	/* Each caller lies further up, except across a signal and above a leaf with no frame. */
	bool may_stay = walk->interrupted;
	walk->interrupted = rule && rule->is_signal_frame;
	return walk->interrupted || walk->registers[REGISTER_SP] > sp ||
	       (may_stay && walk->registers[REGISTER_SP] == sp);
}

#ifdef __aarch64__
/* The code that a signal handler returns to has no table here. It is known by the kernel's frame
 * under it, whose first extension has a magic number. */
static struct site *signal_return_site(const struct walk *walk)
{
	enum { FPSIMD_CONTEXT_MAGIC = 0x46508001 };
	const uint64_t context = sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext);
	const uint64_t saved_at = context + offsetof(mcontext_t, regs);
	uint64_t sp = walk->registers[REGISTER_SP], magic, saved_fp, linked_fp;
	struct site *site = space_site(walk->space, walk->registers[REGISTER_PC]);
	if (!site || site->rule)
		return site && site->rule->is_signal_frame ? site : NULL;
	if (!snapshot_read(walk->snapshot, sp + context + offsetof(mcontext_t, __reserved),
			   &magic) ||
	    (uint32_t)magic != FPSIMD_CONTEXT_MAGIC ||
	    !snapshot_read(walk->snapshot, sp + saved_at + REGISTER_FP * sizeof saved_fp,
			   &saved_fp) ||
	    !snapshot_read(walk->snapshot, walk->registers[REGISTER_FP], &linked_fp) ||
	    saved_fp != linked_fp)
		return NULL;
	site->rule = rule_new_signal_frame(saved_at);
	return site;
}
#endif

static struct site *current_site(const struct walk *walk)
{
	struct site *site =
		space_site(walk->space, walk->registers[REGISTER_PC] - !walk->interrupted);
#ifdef __aarch64__
	struct site *signal_return = site && site->rule ? NULL : signal_return_site(walk);
	if (signal_return)
		return signal_return;
#endif
	return site;
}

static void walk_stack(struct space *space, const struct snapshot *snapshot,
		       struct call_stack *stack)
{
	struct walk walk = { .space = space, .snapshot = snapshot, .interrupted = true };
	memcpy(walk.registers, snapshot->registers, sizeof walk.registers);
	if (snapshot->only_pc_and_sp)
		walk.unknown = ~(REGISTER_BIT(REGISTER_PC) | REGISTER_BIT(REGISTER_SP));
	stack->end = STACK_NO_RULE;
	stack->guessed = false;
	while (stack->depth < UNWIND_DEPTH_LIMIT) {
		struct site *site = current_site(&walk);
		if (!site)
			return;
		stack->sites[stack->depth++] = site;
		if (!step(&walk, site, stack))
			return;
	}
	stack->end = STACK_TOO_DEEP;
}

void unwind(struct space *space, const struct snapshot *snapshot, struct call_stack *stack)
{
	walk_stack(space, snapshot, stack);
	if ((stack->end == STACK_NO_RULE || stack->end == STACK_ALTERNATE) && stack->depth &&
	    stack->sites[stack->depth - 1]->module->is_go && !snapshot->only_pc_and_sp)
		stack->end = STACK_GO_RUNTIME;
}
