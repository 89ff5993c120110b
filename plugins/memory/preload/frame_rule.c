#include "plugins/memory/preload/frame_rule.h"

#include <dwarf.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>

enum { REGISTER_BP = 6, REGISTER_SP = 7, REGISTER_RETURN = 16, MAX_REMEMBERED = 8 };

struct bytes {
	const uint8_t *at, *end;
};

enum place { KEPT, UNDEFINED, AT_CFA, AT_BP, ELSEWHERE };

struct location {
	enum place place;
	int32_t offset;
};

/* A row of the call frame table, for the registers that a backtrace needs. */
struct row {
	enum { CFA_SUM, CFA_LOADED_FROM_BP, CFA_OTHER } cfa;
	uint32_t cfa_register;
	int32_t cfa_offset;
	struct location bp, sp, return_address;
};

struct cie {
	uint64_t code_factor;
	int64_t data_factor;
	uint8_t address_encoding;
	bool augmented, signal;
	struct bytes instructions;
};

struct machine {
	const struct cie *cie;
	uintptr_t address, target;
	struct row row, initial, remembered[MAX_REMEMBERED];
	unsigned depth;
};

static uint64_t read_fixed(struct bytes *bytes, size_t size)
{
	uint64_t value = 0;
	memcpy(&value, bytes->at, size);
	bytes->at += size;
	return value;
}

static uint64_t read_leb(struct bytes *bytes, bool is_signed)
{
	uint64_t value = 0;
	unsigned shift = 0;
	uint8_t byte;
	do {
		byte = *bytes->at++;
		value |= (uint64_t)(byte & 0x7f) << shift;
		shift += 7;
	} while (byte & 0x80 && shift < 64);
	return is_signed && byte & 0x40 && shift < 64 ? value | UINT64_MAX << shift : value;
}

static uint64_t read_unsigned(struct bytes *bytes)
{
	return read_leb(bytes, false);
}

static int64_t read_signed(struct bytes *bytes)
{
	return (int64_t)read_leb(bytes, true);
}

/* The number as it is stored, whatever it is relative to. */
static uint64_t read_encoded(struct bytes *bytes, uint8_t encoding)
{
	switch (encoding & 0x0f) {
	case DW_EH_PE_uleb128:
	case DW_EH_PE_sleb128:
		return read_leb(bytes, encoding & DW_EH_PE_signed);
	case DW_EH_PE_udata2:
	case DW_EH_PE_sdata2:
		return read_fixed(bytes, 2);
	case DW_EH_PE_udata4:
	case DW_EH_PE_sdata4:
		return read_fixed(bytes, 4);
	default:
		return read_fixed(bytes, 8);
	}
}

static struct bytes read_block(struct bytes *bytes)
{
	uint64_t size = read_unsigned(bytes);
	struct bytes block = { bytes->at, bytes->at + size };
	bytes->at = block.end;
	return block;
}

static bool open_entry(const uint8_t *entry, struct bytes *bytes)
{
	bytes->at = entry;
	uint32_t size = read_fixed(bytes, 4);
	bytes->end = bytes->at + size;
	return size != 0 && size != UINT32_MAX;
}

static bool read_cie(const uint8_t *entry, struct cie *cie)
{
	struct bytes bytes;
	if (!open_entry(entry, &bytes) || read_fixed(&bytes, 4) != 0 || read_fixed(&bytes, 1) > 3)
		return false;
	const char *augmentation = (const char *)bytes.at;
	bytes.at += strlen(augmentation) + 1;
	*cie = (struct cie){ .augmented = augmentation[0] == 'z' };
	cie->code_factor = read_unsigned(&bytes);
	cie->data_factor = read_signed(&bytes);
	if (read_unsigned(&bytes) != REGISTER_RETURN || (augmentation[0] && !cie->augmented))
		return false;

	struct bytes data = cie->augmented ? read_block(&bytes) : bytes;
	for (const char *letter = augmentation + cie->augmented; *letter; letter++) {
		if (*letter == 'R')
			cie->address_encoding = read_fixed(&data, 1);
		else if (*letter == 'P')
			read_encoded(&data, read_fixed(&data, 1));
		else if (*letter == 'L')
			read_fixed(&data, 1);
		else if (*letter == 'S')
			cie->signal = true;
		else
			return false;
	}
	cie->instructions = bytes;
	return true;
}

static struct location *location_of(struct row *row, uint64_t number)
{
	return number == REGISTER_BP	   ? &row->bp
	       : number == REGISTER_SP	   ? &row->sp
	       : number == REGISTER_RETURN ? &row->return_address
					   : NULL;
}

static void set_location(struct machine *machine, uint64_t number, enum place place, int64_t offset)
{
	struct location *location = location_of(&machine->row, number);
	if (location)
		*location = (struct location){ place, (int32_t)offset };
}

static void restore_location(struct machine *machine, uint64_t number)
{
	const struct location *initial = location_of(&machine->initial, number);
	if (initial)
		set_location(machine, number, initial->place, initial->offset);
}

/* Whether an expression is bp plus an offset, followed by just that operation, or by none if 0. */
static bool is_bp_offset(struct bytes expression, uint8_t then, int32_t *offset)
{
	if (expression.at == expression.end || read_fixed(&expression, 1) != DW_OP_breg6)
		return false;
	*offset = (int32_t)read_signed(&expression);
	return (!then || read_fixed(&expression, 1) == then) && expression.at == expression.end;
}

static bool run_register_instruction(struct machine *machine, uint8_t code, struct bytes *bytes)
{
	uint64_t number = read_unsigned(bytes);
	int32_t offset = 0;
	switch (code) {
	case DW_CFA_offset_extended:
	case DW_CFA_offset_extended_sf:
		offset = (int32_t)read_leb(bytes, code == DW_CFA_offset_extended_sf);
		set_location(machine, number, AT_CFA, offset * machine->cie->data_factor);
		return true;
	case DW_CFA_restore_extended:
		restore_location(machine, number);
		return true;
	case DW_CFA_undefined:
	case DW_CFA_same_value:
		set_location(machine, number, code == DW_CFA_undefined ? UNDEFINED : KEPT, 0);
		return true;
	case DW_CFA_register:
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
		read_unsigned(bytes);
		set_location(machine, number, ELSEWHERE, 0);
		return true;
	case DW_CFA_expression:
	case DW_CFA_val_expression:
		if (is_bp_offset(read_block(bytes), 0, &offset) && code == DW_CFA_expression)
			set_location(machine, number, AT_BP, offset);
		else
			set_location(machine, number, ELSEWHERE, 0);
		return true;
	default:
		return false;
	}
}

static int32_t read_cfa_offset(const struct machine *machine, struct bytes *bytes, bool factored)
{
	return factored ? (int32_t)(read_signed(bytes) * machine->cie->data_factor)
			: (int32_t)read_unsigned(bytes);
}

static bool run_extended_instruction(struct machine *machine, uint8_t code, struct bytes *bytes)
{
	struct row *row = &machine->row;
	switch (code) {
	case DW_CFA_nop:
		return true;
	case DW_CFA_GNU_args_size:
		read_unsigned(bytes);
		return true;
	case DW_CFA_advance_loc1:
	case DW_CFA_advance_loc2:
	case DW_CFA_advance_loc4:
		machine->address += read_fixed(bytes, 1 << (code - DW_CFA_advance_loc1)) *
				    machine->cie->code_factor;
		return true;
	case DW_CFA_remember_state:
		if (machine->depth == MAX_REMEMBERED)
			return false;
		machine->remembered[machine->depth++] = *row;
		return true;
	case DW_CFA_restore_state:
		if (machine->depth == 0)
			return false;
		*row = machine->remembered[--machine->depth];
		return true;
	case DW_CFA_def_cfa:
	case DW_CFA_def_cfa_sf:
	case DW_CFA_def_cfa_register:
		row->cfa = CFA_SUM;
		row->cfa_register = read_unsigned(bytes);
		if (code != DW_CFA_def_cfa_register)
			row->cfa_offset =
				read_cfa_offset(machine, bytes, code == DW_CFA_def_cfa_sf);
		return true;
	case DW_CFA_def_cfa_offset:
	case DW_CFA_def_cfa_offset_sf:
		row->cfa_offset = read_cfa_offset(machine, bytes, code == DW_CFA_def_cfa_offset_sf);
		return true;
	case DW_CFA_def_cfa_expression:
		row->cfa = is_bp_offset(read_block(bytes), DW_OP_deref, &row->cfa_offset)
				   ? CFA_LOADED_FROM_BP
				   : CFA_OTHER;
		return true;
	default:
		return run_register_instruction(machine, code, bytes);
	}
}

static bool run(struct machine *machine, struct bytes bytes)
{
	while (bytes.at < bytes.end && machine->address <= machine->target) {
		uint8_t code = *bytes.at++, operand = code & 0x3f;
		if ((code & 0xc0) == DW_CFA_advance_loc)
			machine->address += operand * machine->cie->code_factor;
		else if ((code & 0xc0) == DW_CFA_offset)
			set_location(machine, operand, AT_CFA,
				     (int64_t)read_unsigned(&bytes) * machine->cie->data_factor);
		else if ((code & 0xc0) == DW_CFA_restore)
			restore_location(machine, operand);
		else if (!run_extended_instruction(machine, code, &bytes))
			return false;
	}
	return true;
}

static struct frame_rule rule_from_row(const struct row *row)
{
	struct frame_rule rule = { row->cfa_offset, (int16_t)row->bp.offset, FRAME_UNUSUAL };
	if (row->return_address.place == UNDEFINED)
		return (struct frame_rule){ .kind = FRAME_OUTERMOST };
	if (row->return_address.place != AT_CFA || row->return_address.offset != -8 ||
	    row->sp.place != KEPT || rule.bp_offset != row->bp.offset ||
	    row->bp.place == UNDEFINED || row->bp.place == ELSEWHERE)
		return rule;

	rule.bp = row->bp.place == AT_CFA  ? FRAME_BP_AT_CFA
		  : row->bp.place == AT_BP ? FRAME_BP_AT_BP
					   : FRAME_BP_KEPT;
	if (row->cfa == CFA_LOADED_FROM_BP)
		rule.kind = FRAME_REALIGNED;
	else if (row->cfa == CFA_SUM && row->cfa_register == REGISTER_BP)
		rule.kind = FRAME_FROM_BP;
	else if (row->cfa == CFA_SUM && row->cfa_register == REGISTER_SP &&
		 rule.bp != FRAME_BP_AT_BP)
		rule.kind = FRAME_FROM_SP;
	return rule;
}

/* The sorted table that every linker writes. */
struct search_table {
	uint8_t version, section_encoding, count_encoding, entry_encoding;
	int32_t section;
	uint32_t count;
	struct search_entry {
		int32_t function, fde; /* from the start of the table */
	} entries[];
};

static const struct search_entry *search(const struct search_table *table, uintptr_t instruction)
{
	if (!table || table->version != 1 || (table->section_encoding & 7) != DW_EH_PE_udata4 ||
	    table->count_encoding != DW_EH_PE_udata4 ||
	    table->entry_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
		return NULL;
	intptr_t wanted = (intptr_t)(instruction - (uintptr_t)table);
	size_t low = 0, high = table->count;
	while (low < high) {
		size_t middle = (low + high) / 2;
		if (table->entries[middle].function <= wanted)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? &table->entries[low - 1] : NULL;
}

struct frame_rule frame_rule_find(const void *index, uintptr_t instruction)
{
	const struct frame_rule undescribed = { .kind = FRAME_UNDESCRIBED },
				unusual = { .kind = FRAME_UNUSUAL };
	const struct search_entry *entry = search(index, instruction);
	if (!entry)
		return undescribed;

	struct bytes fde;
	struct cie cie;
	if (!open_entry((const uint8_t *)index + entry->fde, &fde))
		return unusual;
	const uint8_t *cie_field = fde.at;
	if (!read_cie(cie_field - read_fixed(&fde, 4), &cie))
		return unusual;
	struct machine machine = { &cie, (uintptr_t)index + entry->function, instruction,
				   .row.cfa = CFA_OTHER };
	read_encoded(&fde, cie.address_encoding);
	if (instruction - machine.address >= read_encoded(&fde, cie.address_encoding))
		return undescribed;
	if (cie.augmented)
		read_block(&fde);

	if (!run(&machine, cie.instructions))
		return unusual;
	machine.initial = machine.row;
	if (!run(&machine, fde))
		return unusual;
	if (cie.signal && machine.row.cfa == CFA_OTHER)
		return (struct frame_rule){ .kind = FRAME_SIGNAL };
	return rule_from_row(&machine.row);
}
