#include "lib/unwind/rule.h"

#include <dwarf.h>

#include "lib/base/alloc.h"

static struct formula compile_formula(const Dwarf_Op *operations, size_t count)
{
	const Dwarf_Op *first = &operations[0];
	if (count == 1 && first->atom == DW_OP_bregx && first->number < REGISTER_COUNT)
		return (struct formula){ .base = first->number, .offset = first->number2 };
	if (count == 1 && first->atom == DW_OP_call_frame_cfa)
		return (struct formula){ .base = RULE_BASE_CFA };
	if (count == 2 && first->atom == DW_OP_call_frame_cfa && first[1].atom == DW_OP_plus_uconst)
		return (struct formula){ .base = RULE_BASE_CFA, .offset = first[1].number };
	struct formula formula = { .operations = xcalloc(count, sizeof *operations),
				   .operation_count = count };
	memcpy(formula.operations, operations, count * sizeof *operations);
	return formula;
}

static struct formula compile_restore(uint8_t target, const Dwarf_Op *operations, size_t count)
{
	struct formula formula;
	if (count == 1 && operations[0].atom == DW_OP_regx) {
		formula = compile_formula(&(Dwarf_Op){ DW_OP_bregx, operations[0].number }, 1);
	} else {
		bool is_value = count > 1 && operations[count - 1].atom == DW_OP_stack_value;
		formula = compile_formula(operations, count - is_value);
		formula.is_address = !is_value;
	}
	formula.target = target;
	return formula;
}

/* A register with no rule keeps its value, even where libdw calls it undefined: its defaults for
 * x86-64 leave out rbx. Only an undefined return address means something: the root. */
static void compile_restores(struct rule *rule, Dwarf_Frame *frame)
{
	for (int number = 0; number < REGISTER_COUNT; number++) {
		Dwarf_Op room[3], *operations;
		size_t count;
		if (number == REGISTER_SP ||
		    dwarf_frame_register(frame, number, room, &operations, &count) != 0)
			continue;
		if (count)
			rule->restores[rule->count++] = compile_restore(number, operations, count);
		else if (operations && number == rule->return_register)
			rule->is_root = true;
	}
}

static uint64_t registers_read(const struct formula *formula)
{
	uint64_t set = formula->operations ? 0 : REGISTER_BIT(formula->base);
	for (size_t i = 0; formula->operations && i < formula->operation_count; i++) {
		const Dwarf_Op *operation = &formula->operations[i];
		uint64_t number = operation->atom == DW_OP_bregx
					  ? operation->number
					  : (uint64_t)operation->atom - DW_OP_breg0;
		if (number < REGISTER_COUNT && (number < 32 || operation->atom == DW_OP_bregx))
			set |= REGISTER_BIT(number);
	}
	return set & ~REGISTER_BIT(RULE_BASE_CFA);
}

static void note_registers(struct rule *rule)
{
	rule->needed = registers_read(&rule->cfa);
	for (const struct formula *restore = rule->restores; restore < rule->restores + rule->count;
	     restore++) {
		if (restore->target == rule->return_register)
			rule->needed |= registers_read(restore);
		if (restore->is_address || restore->target == rule->return_register)
			rule->restored |= REGISTER_BIT(restore->target);
	}
	rule->needed |= REGISTER_BIT(rule->return_register) & ~rule->restored;
}

static struct rule *compile_row(Dwarf_CFI *table, uint64_t address)
{
	AUTO_FREE Dwarf_Frame *frame = NULL;
	if (!table || dwarf_cfi_addrframe(table, address, &frame) != 0)
		return NULL;
	bool is_signal_frame;
	int return_register = dwarf_frame_info(frame, NULL, NULL, &is_signal_frame);
	Dwarf_Op *cfa;
	size_t count;
	if (return_register < 0 || return_register >= REGISTER_COUNT ||
	    dwarf_frame_cfa(frame, &cfa, &count) != 0 || count == 0)
		return NULL;
	struct rule *rule = xcalloc(1, sizeof *rule + REGISTER_COUNT * sizeof(struct formula));
	rule->is_signal_frame = is_signal_frame;
	rule->return_register = return_register;
	rule->cfa = compile_formula(cfa, count);
	compile_restores(rule, frame);
	note_registers(rule);
	return xreallocarray(rule, 1, sizeof *rule + rule->count * sizeof(struct formula));
}

#ifdef __aarch64__
/* The PLT pushes two words before it jumps to glibc's _dl_runtime_resolve, whose table leaves them
 * out of the frame. That shows as a return address stored in the caller's part of the stack. */
static bool adopt_pushed_words(struct rule *rule)
{
	enum { PUSHED_BYTES = 16 };
	bool lacks_them = false;
	for (size_t i = 0; i < rule->count; i++) {
		const struct formula *restore = &rule->restores[i];
		lacks_them |= restore->target == REGISTER_LINK && restore->is_address &&
			      restore->base == RULE_BASE_CFA && restore->offset == 8;
	}
	if (!lacks_them || rule->is_signal_frame || rule->cfa.base != REGISTER_SP)
		return false;
	rule->cfa.offset += PUSHED_BYTES;
	for (size_t i = 0; i < rule->count; i++)
		if (rule->restores[i].base == RULE_BASE_CFA)
			rule->restores[i].offset -= PUSHED_BYTES;
	return true;
}

struct rule *rule_compile(Dwarf_CFI *table, uint64_t address)
{
	struct rule *rule = compile_row(table, address);
	if (!rule || adopt_pushed_words(rule) || rule->restored)
		return rule;
	/* That function's first instruction has an empty row, and needs the second's. */
	struct rule *next = compile_row(table, address + 4);
	bool needs_next = next && next->cfa.offset == 0 && adopt_pushed_words(next);
	rule_free(needs_next ? rule : next);
	return needs_next ? next : rule;
}
#else
struct rule *rule_compile(Dwarf_CFI *table, uint64_t address)
{
	return compile_row(table, address);
}
#endif

struct rule *rule_new_root(void)
{
	struct rule *rule = xcalloc(1, sizeof *rule);
	rule->is_root = true;
	return rule;
}

struct rule *rule_new_signal_frame(uint64_t saved_at)
{
	struct rule *rule = xcalloc(1, sizeof *rule + REGISTER_COUNT * sizeof *rule->restores);
	*rule = (struct rule){ .is_signal_frame = true,
			       .return_register = REGISTER_PC,
			       .count = REGISTER_COUNT };
	for (int i = 0; i < REGISTER_COUNT; i++)
		rule->restores[i] = (struct formula){ .target = i,
						      .base = REGISTER_SP,
						      .is_address = true,
						      .offset = saved_at + i * sizeof(uint64_t) };
	rule->cfa = rule->restores[REGISTER_SP];
	note_registers(rule);
	return rule;
}

void rule_free(struct rule *rule)
{
	if (!rule)
		return;
	for (size_t i = 0; i < rule->count; i++)
		free(rule->restores[i].operations);
	free(rule->cfa.operations);
	free(rule);
}

static bool evaluate(const struct formula *formula, const struct expression_inputs *inputs,
		     uint64_t *value)
{
	uint64_t result =
		formula->offset +
		(formula->base == RULE_BASE_CFA ? inputs->cfa : inputs->registers[formula->base]);
	if (formula->operations &&
	    !expression_evaluate(formula->operations, formula->operation_count, inputs, &result))
		return false;
	if (!formula->is_address) {
		*value = result;
		return true;
	}
	/* In an epilogue the table still points at slots that have been popped, and which the copy
	 * therefore lacks. The register has its value back by then. */
	return snapshot_read(inputs->memory, result, value) ||
	       (result < inputs->registers[REGISTER_SP] && formula->target != REGISTER_PC);
}

bool rule_follow(const struct rule *rule, const struct snapshot *snapshot, uint64_t *registers)
{
	uint64_t callee[REGISTER_COUNT];
	memcpy(callee, registers, sizeof callee);
	struct expression_inputs inputs = { snapshot, callee };
	if (!evaluate(&rule->cfa, &inputs, &inputs.cfa))
		return false;
	for (size_t i = 0; i < rule->count; i++) {
		const struct formula *restore = &rule->restores[i];
		if (!evaluate(restore, &inputs, &registers[restore->target]) &&
		    restore->target == rule->return_register)
			return false;
	}
	registers[REGISTER_SP] = inputs.cfa;
	registers[REGISTER_PC] = registers[rule->return_register] & CODE_ADDRESS_MASK;
	return true;
}
