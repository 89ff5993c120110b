#include "plugins/causal/helper/step.h"

#include <dwarf.h>

#include "lib/base/alloc.h"

#if defined(__x86_64__)
enum { STACK_POINTER = 7, FRAME_POINTER = 6 };
#else
enum { STACK_POINTER = 31, FRAME_POINTER = 29 };
#endif

enum saved { SAVED_NOWHERE, SAVED_SIMPLY, SAVED_OTHERWISE };

static enum saved find_saved(Dwarf_Frame *frame, int number, int32_t *offset)
{
	Dwarf_Op space[3], *ops;
	size_t count;
	if (dwarf_frame_register(frame, number, space, &ops, &count) != 0)
		return SAVED_OTHERWISE;
	if (count == 0)
		return ops ? SAVED_NOWHERE : SAVED_SIMPLY;
	if (count != 2 || ops[0].atom != DW_OP_call_frame_cfa || ops[1].atom != DW_OP_plus_uconst)
		return SAVED_OTHERWISE;
	*offset = (int32_t)ops[1].number;
	return SAVED_SIMPLY;
}

static void find_frame(Dwarf_Frame *frame, uint64_t address, struct step *step)
{
	Dwarf_Op *ops;
	size_t count;
	if (dwarf_frame_cfa(frame, &ops, &count) != 0)
		return;
	if (count == 1 && ops[0].atom == DW_OP_bregx) {
		step->frame_size = (int32_t)ops[0].number2;
		if (ops[0].number == STACK_POINTER)
			step->base = STEP_FROM_SP;
		else if (ops[0].number == FRAME_POINTER)
			step->base = STEP_FROM_FP;
	} else if (count > 2 && ops[0].atom == DW_OP_breg7 && ops[1].atom == DW_OP_breg16) {
		/* An x86-64 PLT entry, which has pushed a word by its twelfth byte. */
		step->base = STEP_FROM_SP;
		step->frame_size = address % 16 < 11 ? 8 : 16;
	}
}

struct step step_at(Dwarf_CFI *table, uint64_t address)
{
	struct step step = { STEP_UNKNOWN };
	AUTO_FREE Dwarf_Frame *frame = NULL;
	if (!table || dwarf_cfi_addrframe(table, address, &frame) != 0)
		return step;
	enum saved return_address = find_saved(frame, dwarf_frame_info(frame, NULL, NULL, NULL),
					       &step.return_address_at);
	if (return_address == SAVED_NOWHERE)
		step.base = STEP_OUTERMOST;
	else if (return_address == SAVED_SIMPLY &&
		 find_saved(frame, FRAME_POINTER, &step.frame_pointer_at) != SAVED_OTHERWISE)
		find_frame(frame, address, &step);
	return step;
}
