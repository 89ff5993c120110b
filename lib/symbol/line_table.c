#include "lib/symbol/line_table.h"

#include <dwarf.h>
#include <stdbool.h>

#include "lib/base/alloc.h"

/* Past the end, everything reads as 0. */
struct reader {
	const uint8_t *at, *end;
};

struct program {
	struct reader reader;
	uint8_t instruction_size, line_range, first_special;
	int line_base;
	struct reader argument_counts; /* of each standard opcode */
	struct line_row row;
	size_t sequence_start;
	bool is_discarded;
};

/* Splits off the next `size` bytes. */
static struct reader take(struct reader *reader, uint64_t size)
{
	struct reader part = *reader;
	if (size < (uint64_t)(part.end - part.at))
		part.end = part.at + size;
	reader->at = part.end;
	return part;
}

static uint64_t read_fixed(struct reader *reader, size_t size)
{
	uint64_t value = 0;
	for (size_t i = 0; i < size && reader->at < reader->end; i++)
		value |= (uint64_t)*reader->at++ << 8 * i;
	return value;
}

static uint64_t read_leb128(struct reader *reader, bool is_signed)
{
	uint64_t value = 0, byte = 0x80;
	unsigned shift = 0;
	for (; byte & 0x80 && shift < 64; shift += 7) {
		byte = read_fixed(reader, 1);
		value |= (byte & 0x7f) << shift;
	}
	return is_signed && byte & 0x40 && shift < 64 ? value | UINT64_MAX << shift : value;
}

static bool read_header(struct program *program, struct reader section)
{
	uint64_t length = read_fixed(&section, 4);
	size_t offset_size = length == UINT32_MAX ? 8 : 4;
	program->reader = take(&section, offset_size == 8 ? read_fixed(&section, 8) : length);
	uint64_t version = read_fixed(&program->reader, 2);
	take(&program->reader, version >= 5 ? 2 : 0); /* the sizes of addresses and segments */
	struct reader header = take(&program->reader, read_fixed(&program->reader, offset_size));
	program->instruction_size = (uint8_t)read_fixed(&header, 1);
	take(&header, version >= 4 ? 2 : 1); /* operations in an instruction, and is_stmt */
	program->line_base = (int)(read_fixed(&header, 1) ^ 0x80) - 0x80;
	program->line_range = (uint8_t)read_fixed(&header, 1);
	program->first_special = (uint8_t)read_fixed(&header, 1);
	program->argument_counts = header;
	return version >= 2 && version <= 5 && program->line_range;
}

static void start_sequence(struct program *program, const struct line_table *table)
{
	program->row = (struct line_row){ .file = 1, .line = 1 };
	program->sequence_start = table->count;
	program->is_discarded = false;
}

/* Of several rows at one address, the last describes the instruction. */
static void add_row(struct program *program, struct line_table *table)
{
	if (table->count > program->sequence_start &&
	    table->rows[table->count - 1].address == program->row.address)
		table->rows[table->count - 1] = program->row;
	else
		*ARRAY_ADD(table->rows, table->count) = program->row;
}

static void run_extended(struct program *program, struct line_table *table)
{
	struct reader operation = take(&program->reader, read_leb128(&program->reader, false));
	uint64_t opcode = read_fixed(&operation, 1);
	size_t first = program->sequence_start;
	if (opcode == DW_LNE_set_address) {
		program->row.address = read_fixed(&operation, 8);
		program->is_discarded |=
			program->row.address == 0 || program->row.address >= UINT64_MAX - 1;
	} else if (opcode == DW_LNE_end_sequence) {
		if (first < table->count && !program->is_discarded)
			spans_add(&table->sequences, table->rows[first].address,
				  program->row.address,
				  (uint64_t)first << 32 | (table->count - first));
		start_sequence(program, table);
	}
}

static void advance(struct program *program, uint64_t instructions)
{
	program->row.address += instructions * program->instruction_size;
}

static void run_standard(struct program *program, struct line_table *table, uint8_t opcode)
{
	struct reader *reader = &program->reader, counts = program->argument_counts;
	switch (opcode) {
	case DW_LNS_copy:
		add_row(program, table);
		break;
	case DW_LNS_advance_pc:
		advance(program, read_leb128(reader, false));
		break;
	case DW_LNS_advance_line:
		program->row.line += (uint32_t)read_leb128(reader, true);
		break;
	case DW_LNS_set_file:
		program->row.file = (uint32_t)read_leb128(reader, false);
		break;
	case DW_LNS_const_add_pc:
		advance(program, (255U - program->first_special) / program->line_range);
		break;
	case DW_LNS_fixed_advance_pc:
		program->row.address += read_fixed(reader, 2);
		break;
	default:
		take(&counts, opcode - 1U);
		for (uint64_t left = read_fixed(&counts, 1); left > 0; left--)
			read_leb128(reader, false);
	}
}

void line_table_read(struct line_table *table, const uint8_t *bytes, size_t size)
{
	struct program program;
	if (!read_header(&program, (struct reader){ bytes, bytes + size }))
		return;
	start_sequence(&program, table);
	while (program.reader.at < program.reader.end) {
		uint8_t opcode = *program.reader.at++;
		if (opcode == 0) {
			run_extended(&program, table);
		} else if (opcode < program.first_special) {
			run_standard(&program, table, opcode);
		} else {
			int special = opcode - program.first_special;
			advance(&program, (uint64_t)(special / program.line_range));
			program.row.line +=
				(uint32_t)(program.line_base + special % program.line_range);
			add_row(&program, table);
		}
	}
	spans_sort(&table->sequences);
}

const struct line_row *line_table_find(const struct line_table *table, uint64_t address)
{
	const struct span *sequence = spans_find(&table->sequences, address);
	if (!sequence)
		return NULL;
	size_t low = sequence->value >> 32, high = low + (uint32_t)sequence->value;
	while (high - low > 1) {
		size_t middle = low + (high - low) / 2;
		if (table->rows[middle].address <= address)
			low = middle;
		else
			high = middle;
	}
	return &table->rows[low];
}
