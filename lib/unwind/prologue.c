#include "lib/unwind/prologue.h"

#include "lib/base/alloc.h"
#include "lib/symbol/functions.h"

#ifdef __x86_64__

/* Compilers move other instructions in among those of the prologue, but no further than this. */
enum { PROLOGUE_BYTES = 96, FUNCTION_BYTES_LIMIT = 1 << 20 };

/* The row of the unwind table at an address: where it starts, and whether its frame is only a
 * return address and a saved frame pointer, to which the register does not yet point. */
static bool read_row(Dwarf_CFI *table, uint64_t address, uint64_t *start, bool *is_before_frame)
{
	AUTO_FREE Dwarf_Frame *frame = NULL;
	Dwarf_Op *cfa;
	size_t count;
	if (dwarf_cfi_addrframe(table, address, &frame) != 0 ||
	    dwarf_frame_info(frame, start, NULL, NULL) < 0 ||
	    dwarf_frame_cfa(frame, &cfa, &count) != 0 || count != 1)
		return false;
	*is_before_frame = cfa->number == REGISTER_SP && cfa->number2 == 16;
	return *start <= address;
}

/* The address after `mov %rsp, %rbp`. A function's cold part has none of its own. */
static bool find_frame_start(const struct module *module, uint64_t address, uint64_t *found)
{
	uint64_t lowest, start;
	if (!functions_unwind_start(&module->file, address, &lowest))
		lowest = address > FUNCTION_BYTES_LIMIT ? address - FUNCTION_BYTES_LIMIT : 0;
	bool is_before_frame;
	for (*found = address;
	     *found > lowest && read_row(module->eh_frame, *found - 1, &start, &is_before_frame);
	     *found = start)
		if (is_before_frame)
			return true;
	return false;
}

/* `sub %reg, %rsp`, `mov %reg, %rsp` or `and $n, %rsp`: alloca, or a realigned stack. */
static bool varies_stack(const uint8_t *at)
{
	bool is_wide = at[0] == 0x48 || at[0] == 0x4c;
	return is_wide && (((at[1] == 0x29 || at[1] == 0x89) && (at[2] & 0xc7) == 0xc4 &&
			    !(at[0] == 0x48 && at[2] == 0xec)) ||
			   ((at[1] == 0x83 || at[1] == 0x81) && at[2] == 0xe4));
}

/* What `sub $n, %rsp` or `add $-128, %rsp` takes; 0 for any other bytes. */
static uint32_t bytes_reserved(const uint8_t *at)
{
	uint32_t wide;
	memcpy(&wide, at + 3, sizeof wide);
	if (memcmp(at, "\x48\x81\xec", 3) == 0)
		return wide;
	if (memcmp(at, "\x48\x83\xec", 3) == 0 || memcmp(at, "\x48\x83\xc4\x80", 4) == 0)
		return at[3];
	return 0;
}

/* The table says where each pushed register is. */
static uint64_t bytes_pushed(const struct rule *rule)
{
	int64_t lowest = -16;
	for (size_t i = 0; i < rule->count; i++)
		if (rule->restores[i].base == RULE_BASE_CFA &&
		    (int64_t)rule->restores[i].offset < lowest)
			lowest = (int64_t)rule->restores[i].offset;
	return -(uint64_t)lowest - 16;
}

static bool measure_frame(const struct site *site, uint64_t *bytes)
{
	enum { LONGEST = 7, PAGE = 4096 };
	const struct module *module = site->module;
	size_t size = 0;
	const uint8_t *file = (const uint8_t *)elf_rawfile(module->file.elf, &size);
	uint64_t address, start;
	if (!file || site->offset + LONGEST > size ||
	    !elf_file_address(&module->file, site->offset, &address) ||
	    !find_frame_start(module, address, &start) || address - start > site->offset)
		return false;
	const uint8_t *code = file + site->offset - (address - start);
	*bytes = bytes_pushed(site->rule);
	bool may_reserve = true;
	for (size_t at = 0; at < address - start; at++) {
		if (varies_stack(code + at))
			return false;
		uint32_t reserved =
			may_reserve && at < PROLOGUE_BYTES ? bytes_reserved(code + at) : 0;
		*bytes += reserved;
		/* Protection against stack clashes reserves a large frame a page at a time. */
		may_reserve &= !reserved || reserved == PAGE;
	}
	return true;
}

#else

static bool measure_frame(const struct site *site, uint64_t *bytes)
{
	return false;
}

#endif

bool prologue_frame_bytes(struct site *site, uint64_t *bytes)
{
	if (!site->frame_measured)
		site->frame_is_fixed = measure_frame(site, &site->frame_bytes);
	site->frame_measured = true;
	*bytes = site->frame_bytes;
	return site->frame_is_fixed;
}
