#include "plugins/causal/preload/walk.h"

#include "plugins/causal/preload/mappings.h"

enum { DEPTH_LIMIT = 256, PROBE_LIMIT = 64, RED_ZONE = 128, UNANSWERED_LIMIT = 200 };
/* Most answers take microseconds. The first about a large file waits for its DWARF to be read. */
#define PATIENCE_NS (50 * NS_PER_MS)

struct registers {
	uintptr_t pc, sp, fp, link;
};

static struct registers registers_of(const ucontext_t *context)
{
	const mcontext_t *machine = &context->uc_mcontext;
#if defined(__x86_64__)
	return (struct registers){ (uintptr_t)machine->gregs[REG_RIP],
				   (uintptr_t)machine->gregs[REG_RSP],
				   (uintptr_t)machine->gregs[REG_RBP] };
#elif defined(__aarch64__)
	return (struct registers){ machine->pc, machine->sp, machine->regs[29], machine->regs[30] };
#else
#error "the causal lane knows the registers of x86-64 and AArch64 only"
#endif
}

static bool ask(struct board *board, uint32_t number)
{
	static _Atomic int unanswered; /* in a row: the supervisor may have been killed */
	struct site *site = &board->site_cache.sites[number];
	if (board->closed || unanswered > UNANSWERED_LIMIT)
		return false;
	for (size_t i = 0; i < BOARD_QUESTIONS; i++) {
		uint32_t found = 0;
		if (atomic_compare_exchange_strong(&board->questions[i], &found, number + 1) ||
		    found == number + 1)
			break;
	}
	board->questions_asked++;
	board_wake(&board->questions_asked);
	board_wait(&site->answered, false, PATIENCE_NS);
	unanswered = site->answered ? 0 : unanswered + 1;
	return site->answered;
}

static const struct site *site_at(struct board *board, uintptr_t address)
{
	uint64_t key = mappings_site_key(board, address);
	uint64_t first = key * UINT64_C(0x9e3779b97f4a7c15) >> 40;
	for (uint32_t probe = 0; key && probe < PROBE_LIMIT; probe++) {
		uint32_t number = (first + probe) % BOARD_SITES;
		struct site *site = &board->site_cache.sites[number];
		if (board_claim(&site->key, key))
			return site->answered || ask(board, number) ? site : NULL;
	}
	return NULL;
}

static bool restore(uintptr_t *value, uintptr_t frame, int32_t offset, struct stack_bounds live)
{
	uintptr_t address = frame + (uintptr_t)(intptr_t)offset;
	if (offset == 0)
		return true;
	if (address < live.low || address > live.high - sizeof *value || address % sizeof *value)
		return false;
	*value = *(const uintptr_t *)address;
	return true;
}

static bool step_out(struct registers *registers, struct step step, struct stack_bounds live)
{
	uintptr_t frame = (step.base == STEP_FROM_SP ? registers->sp : registers->fp) +
			  (uintptr_t)(intptr_t)step.frame_size;
	if (step.base == STEP_UNKNOWN || frame < registers->sp ||
	    !restore(&registers->link, frame, step.return_address_at, live) ||
	    !restore(&registers->fp, frame, step.frame_pointer_at, live))
		return false;
	/* Inside the call, and without a pointer authentication code. */
	registers->pc = (registers->link & ((UINT64_C(1) << 48) - 1)) - 1;
	registers->sp = frame;
	registers->link = 0;
	return true;
}

bool walk_to_location(struct board *board, const ucontext_t *context, struct stack_bounds stack,
		      uint32_t *location)
{
	*location = NO_LOCATION;
	if (!context)
		return false;
	struct registers registers = registers_of(context);
	bool on_own_stack = stack.low + RED_ZONE <= registers.sp && registers.sp < stack.high;
	struct stack_bounds live = { registers.sp - RED_ZONE, stack.high };
	for (int depth = 0; depth < DEPTH_LIMIT; depth++) {
		const struct site *site = site_at(board, registers.pc);
		if (!site)
			return false;
		*location = site->location;
		if (site->location != NO_LOCATION || site->step.base == STEP_OUTERMOST)
			return true;
		if (!on_own_stack || !step_out(&registers, site->step, live))
			return false;
	}
	return false;
}
