#include "lib/unwind/expression.h"

#include <dwarf.h>

enum { VALUE_LIMIT = 16 };

struct machine {
	uint64_t values[VALUE_LIMIT];
	size_t count;
};

static bool push(struct machine *machine, uint64_t value)
{
	if (machine->count == VALUE_LIMIT)
		return false;
	machine->values[machine->count++] = value;
	return true;
}

static bool combine(uint8_t operation, uint64_t *left, uint64_t right)
{
	switch (operation) {
	case DW_OP_plus:
		*left += right;
		return true;
	case DW_OP_minus:
		*left -= right;
		return true;
	case DW_OP_mul:
		*left *= right;
		return true;
	case DW_OP_and:
		*left &= right;
		return true;
	case DW_OP_or:
		*left |= right;
		return true;
	case DW_OP_shl:
		*left = right < 64 ? *left << right : 0;
		return true;
	case DW_OP_shr:
		*left = right < 64 ? *left >> right : 0;
		return true;
	case DW_OP_ge:
		*left = (int64_t)*left >= (int64_t)right;
		return true;
	case DW_OP_lt:
		*left = (int64_t)*left < (int64_t)right;
		return true;
	default:
		return false;
	}
}

static bool change_top(struct machine *machine, const Dwarf_Op *operation,
		       const struct snapshot *memory)
{
	uint64_t *top = &machine->values[machine->count - 1];
	switch (operation->atom) {
	case DW_OP_deref:
		return snapshot_read(memory, *top, top);
	case DW_OP_plus_uconst:
		*top += operation->number;
		return true;
	case DW_OP_dup:
		return push(machine, *top);
	case DW_OP_drop:
		machine->count--;
		return true;
	default:
		return --machine->count > 0 && combine(operation->atom, top - 1, *top);
	}
}

static bool push_register(struct machine *machine, const uint64_t *registers, uint64_t number,
			  uint64_t offset)
{
	return number < REGISTER_COUNT && push(machine, registers[number] + offset);
}

static bool apply(struct machine *machine, const Dwarf_Op *operation,
		  const struct expression_inputs *inputs)
{
	uint8_t atom = operation->atom;
	if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31)
		return push(machine, atom - DW_OP_lit0);
	if (atom >= DW_OP_const1u && atom <= DW_OP_consts)
		return push(machine, operation->number);
	if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)
		return push_register(machine, inputs->registers, atom - DW_OP_breg0,
				     operation->number);
	if (atom == DW_OP_bregx)
		return push_register(machine, inputs->registers, operation->number,
				     operation->number2);
	if (atom == DW_OP_call_frame_cfa)
		return push(machine, inputs->cfa);
	return machine->count > 0 && change_top(machine, operation, inputs->memory);
}

bool expression_evaluate(const Dwarf_Op *operations, size_t count,
			 const struct expression_inputs *inputs, uint64_t *result)
{
	struct machine machine = { .count = 0 };
	for (size_t i = 0; i < count; i++)
		if (!apply(&machine, &operations[i], inputs))
			return false;
	if (machine.count == 0)
		return false;
	*result = machine.values[machine.count - 1];
	return true;
}
