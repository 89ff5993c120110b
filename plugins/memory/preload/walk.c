#include "plugins/memory/preload/walk.h"

#include <string.h>
#include <ucontext.h>

#include "lib/inject/unwind.h"
#include "plugins/memory/preload/frame_rule.h"
#include "plugins/memory/preload/last_unwind.h"
#include "plugins/memory/preload/module.h"
#include "plugins/memory/preload/writer.h"

#ifdef __x86_64__

enum { PAGE = 4096, LONGEST_STRIDE = 16 * PAGE };

#define SAVED(name) offsetof(ucontext_t, uc_mcontext.gregs[name])

static struct frame_rule find_rule(uintptr_t instruction)
{
	struct module module;
	if (instruction + 1 == session.context_return)
		return (struct frame_rule){ .kind = FRAME_OUTERMOST };
	if (!module_find(instruction, &module))
		return (struct frame_rule){ .kind = FRAME_UNDESCRIBED };
	struct frame_rule rule = frame_rule_find(module_frame_index(&module), instruction);
	/* The loader's entry point, which calls the libraries' constructors, has no rule. */
	if (rule.kind == FRAME_UNDESCRIBED && session_in_loader(instruction))
		rule.kind = FRAME_OUTERMOST;
	return rule;
}

HOT_INLINE struct frame_rule rule_at(struct walk *walk, uintptr_t instruction)
{
	union {
		uint64_t word;
		struct frame_rule rule;
	} cached = { table_get(&walk->rules, instruction, 0) };
	if (UNLIKELY(!cached.word)) {
		cached.rule = find_rule(instruction);
		table_add(&walk->rules, instruction, 0, cached.word);
	}
	return cached.rule;
}

/* Keeps one range of pages that are known to be stack, so that few reads need a system call. */
static bool extend_readable(struct walk *walk, uintptr_t address)
{
	uintptr_t page = address & -(uintptr_t)PAGE;
	if (!inject_is_readable(address))
		return false;
	if (page >= walk->readable_to && page - walk->readable_to <= LONGEST_STRIDE) {
		while (walk->readable_to < page && inject_is_readable(walk->readable_to))
			walk->readable_to += PAGE;
	} else if (page < walk->readable_from && walk->readable_from - page <= LONGEST_STRIDE) {
		while (walk->readable_from > page && inject_is_readable(walk->readable_from - PAGE))
			walk->readable_from -= PAGE;
	}
	if (page < walk->readable_from || page > walk->readable_to)
		walk->readable_from = walk->readable_to = page;
	if (page == walk->readable_to)
		walk->readable_to += PAGE;
	return true;
}

HOT_INLINE bool read_slot(struct walk *walk, uintptr_t address, uintptr_t *value)
{
	if (UNLIKELY(address % 8 ||
		     (address - walk->readable_from >= walk->readable_to - walk->readable_from &&
		      !extend_readable(walk, address))))
		return false;
	*value = *(const uintptr_t *)address;
	walk->checks[walk->check_count++] = (struct check){ (const uintptr_t *)address, *value };
	return true;
}

/* A saved bp is read only if a rule uses it: elsewhere it is any variable, and would branch the
 * trie without end. */
HOT_INLINE bool step(struct walk *walk, struct registers *now, struct frame_rule rule)
{
	now->interrupted = rule.kind == FRAME_SIGNAL;
	if (now->interrupted) {
		uintptr_t context = now->sp;
		now->bp_slot = context + SAVED(REG_RBP);
		now->bp = 0;
		return read_slot(walk, context + SAVED(REG_RIP), &now->pc) &&
		       read_slot(walk, context + SAVED(REG_RSP), &now->sp);
	}
	if (rule.kind != FRAME_FROM_SP && now->bp_slot) {
		if (!read_slot(walk, now->bp_slot, &now->bp))
			return false;
		now->bp_slot = 0;
	}
	uintptr_t cfa = (rule.kind == FRAME_FROM_SP ? now->sp : now->bp) + rule.cfa_offset;
	if (rule.kind == FRAME_REALIGNED && !read_slot(walk, cfa, &cfa))
		return false;
	if (rule.bp != FRAME_BP_KEPT) {
		now->bp_slot = (rule.bp == FRAME_BP_AT_CFA ? cfa : now->bp) + rule.bp_offset;
		now->bp = 0;
	}
	now->sp = cfa;
	return read_slot(walk, cfa - 8, &now->pc);
}

/* Adds the frame at `pc`, a return address unless a signal interrupted it, and gives its rule. */
HOT_INLINE struct frame_rule add_frame(struct walk *walk, uintptr_t pc, bool interrupted)
{
	struct frame_rule rule = rule_at(walk, pc - !interrupted);
	/* These two are returned to without having made a call. */
	bool exact = interrupted || rule.kind == FRAME_SIGNAL || pc == session.context_return;
	walk->frames.addresses[walk->frames.depth++] = pc - !exact;
	return rule;
}

bool walk_by_rules(struct walk *walk, struct caller caller, const struct last_unwind *last)
{
	struct registers now = { .pc = caller.return_address,
				 .sp = (uintptr_t)(caller.frame + 2),
				 .bp_slot = (uintptr_t)caller.frame };
	uint32_t joinable = last ? last->depth : 0;
	walk->check_count = walk->joined_depth = walk->frames.depth = 0;
	walk->frames.cut = true;
	do {
		uint32_t depth = walk->frames.depth;
		if (depth == session.settings.max_depth)
			return true;
		if (last_unwind_joins(last, &joinable, &now)) {
			if (depth + joinable <= session.settings.max_depth) {
				walk->joined_depth = joinable;
				break;
			}
			joinable = 0;
		}
		/* Copied whole, they would be read back from memory, with a stall. */
		walk->steps[depth].registers =
			(struct registers){ now.pc, now.sp, now.bp, now.bp_slot, now.interrupted };
		walk->steps[depth].first_check = walk->check_count;
		struct frame_rule rule = add_frame(walk, now.pc, now.interrupted);
		if (rule.kind == FRAME_OUTERMOST)
			break;
		if (rule.kind < FRAME_SIGNAL || !step(walk, &now, rule))
			return false;
	} while (now.pc);
	walk->frames.cut = false;
	return true;
}

/* libunwind guesses its way past the end of some stacks, and does not say when it gave up. */
static void take_frames(struct walk *walk, const uintptr_t *found, size_t count)
{
	struct frame_rule rule = { 0 };
	walk->frames.depth = 0;
	for (size_t i = 0; i < count && rule.kind != FRAME_OUTERMOST; i++) {
		if (i == session.settings.max_depth || !found[i])
			break;
		rule = add_frame(walk, found[i], rule.kind == FRAME_SIGNAL);
	}
	walk->frames.cut = rule.kind != FRAME_OUTERMOST;
}

#else

bool walk_by_rules(struct walk *walk, struct caller caller, const struct last_unwind *last)
{
	(void)last;
	walk->check_count = 0;
	walk->frames.depth = 1;
	walk->frames.addresses[0] = caller.return_address - 1;
	walk->frames.cut = !session_in_loader(caller.return_address);
	return false;
}

static void take_frames(struct walk *walk, const uintptr_t *found, size_t count)
{
	walk->frames.cut = count > session.settings.max_depth;
	walk->frames.depth = walk->frames.cut ? session.settings.max_depth : (uint32_t)count;
	for (size_t i = 0; i < walk->frames.depth; i++)
		walk->frames.addresses[i] = found[i] - 1;
}

#endif

bool walk_by_libunwind(struct walk *walk, struct caller caller)
{
	uintptr_t *found = walk->frames.addresses;
	struct writer *before = writer_call_out();
	size_t count = unwind_here_cached(found, session.settings.max_depth + WALK_OWN_FRAMES);
	writer_set_current(before);
	for (size_t own = 0; own < count && own < WALK_OWN_FRAMES; own++) {
		if (found[own] == caller.return_address) {
			take_frames(walk, found + own, count - own);
			return true;
		}
	}
	return false;
}
