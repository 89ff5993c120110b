/* libdw's own search needs .debug_aranges, which clang leaves out, and walks a whole unit for each
 * address. So units, and the functions of each unit that is used, are indexed here once. */
#include "lib/symbol/debug_info.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "lib/base/text.h"
#include "lib/symbol/inflate.h"
#include "lib/symbol/spans.h"

enum { NESTING_LIMIT = 256 };

struct unit {
	Dwarf_Die die;
	Dwarf_Die tree; /* with -gsplit-dwarf, in the .dwo file; else the same */
	bool indexed;
	struct spans spans; /* of `functions` */
	Dwarf_Die *functions;
	size_t function_count;
};

struct debug_info {
	Dwarf *dwarf;
	struct spans spans; /* of `units` */
	struct unit *units;
	size_t unit_count;
};

static bool add_ranges(struct spans *spans, Dwarf_Die *die, uint64_t value)
{
	size_t before = spans->count;
	Dwarf_Addr base, start, end;
	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
		spans_add(spans, start, end, value);
	return spans->count > before;
}

struct debug_info *debug_info_new(struct elf_file *file)
{
	if (!elf_file_has_dwarf(file))
		return NULL;
	inflate_debug_sections(file);
	Dwarf *dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
	if (!dwarf)
		return NULL;
	struct debug_info *info = xcalloc(1, sizeof *info);
	info->dwarf = dwarf;
	Dwarf_Die die;
	for (Dwarf_CU *unit = NULL;
	     dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0;)
		if (die.addr && add_ranges(&info->spans, &die, info->unit_count))
			ARRAY_ADD(info->units, info->unit_count)->die = die;
	spans_sort(&info->spans);
	return info;
}

/* The code of a lambda or of a local class's method is described inside its parent's entry. */
static bool may_hold_functions(int tag)
{
	return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_subprogram ||
	       tag == DW_TAG_lexical_block || tag == DW_TAG_class_type ||
	       tag == DW_TAG_structure_type || tag == DW_TAG_union_type;
}

static void index_functions(struct unit *unit, Dwarf_Die *parent, int nesting)
{
	Dwarf_Die die;
	if (nesting > NESTING_LIMIT || dwarf_child(parent, &die) != 0)
		return;
	do {
		int tag = dwarf_tag(&die);
		if (tag == DW_TAG_subprogram &&
		    add_ranges(&unit->spans, &die, unit->function_count))
			*ARRAY_ADD(unit->functions, unit->function_count) = die;
		if (may_hold_functions(tag) && dwarf_haschildren(&die) > 0)
			index_functions(unit, &die, nesting + 1);
	} while (dwarf_siblingof(&die, &die) == 0);
}

static void index_unit(struct unit *unit)
{
	uint8_t type;
	if (dwarf_cu_info(unit->die.cu, NULL, &type, NULL, &unit->tree, NULL, NULL, NULL) != 0 ||
	    type != DW_UT_skeleton || !unit->tree.addr)
		unit->tree = unit->die;
	index_functions(unit, &unit->tree, 0);
	spans_sort(&unit->spans);
	unit->indexed = true;
}

/* The call that was inlined directly into `parent` at the address. */
static bool find_inlined(Dwarf_Die *parent, uint64_t address, Dwarf_Die *found, int nesting)
{
	Dwarf_Die die;
	if (nesting > NESTING_LIMIT || dwarf_child(parent, &die) != 0)
		return false;
	do {
		int tag = dwarf_tag(&die);
		if (tag == DW_TAG_inlined_subroutine && dwarf_haspc(&die, address) > 0) {
			*found = die;
			return true;
		}
		/* A block's own ranges may be absent, or leave out what it holds. */
		if ((tag == DW_TAG_lexical_block || tag == DW_TAG_try_block ||
		     tag == DW_TAG_catch_block) &&
		    find_inlined(&die, address, found, nesting + 1))
			return true;
	} while (dwarf_siblingof(&die, &die) == 0);
	return false;
}

static const char *text_attribute(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

/* Only a mangled name has the scopes. In C, a linkage name is an internal alias. */
static const char *function_name(Dwarf_Die *die)
{
	const char *linkage = text_attribute(die, DW_AT_linkage_name);
	if (!linkage)
		linkage = text_attribute(die, DW_AT_MIPS_linkage_name);
	if (linkage && (str_starts(linkage, "_Z") || str_starts(linkage, "_R")))
		return linkage;
	const char *name = text_attribute(die, DW_AT_name);
	return name ? name : linkage;
}

static void set_own_line(struct unit *unit, uint64_t address, struct debug_frame *frame)
{
	Dwarf_Line *line = dwarf_getsrc_die(&unit->die, address);
	int number;
	if (line && dwarf_lineno(line, &number) == 0) {
		frame->file = dwarf_linesrc(line, NULL, NULL);
		frame->line = number > 0 ? (uint32_t)number : 0;
	}
}

static void set_call_line(struct unit *unit, Dwarf_Die *call, struct debug_frame *caller)
{
	Dwarf_Attribute attribute;
	Dwarf_Word file, line;
	Dwarf_Files *files;
	if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &file) != 0 ||
	    dwarf_getsrcfiles(&unit->die, &files, NULL) != 0)
		return;
	caller->file = dwarf_filesrc(files, file, NULL, NULL);
	if (dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &line) == 0)
		caller->line = (uint32_t)line;
}

size_t debug_info_lookup(struct debug_info *info, uint64_t address,
			 struct debug_frame frames[SYMBOL_DEPTH_LIMIT])
{
	const struct span *span = spans_find(&info->spans, address);
	if (!span)
		return 0;
	struct unit *unit = &info->units[span->value];
	if (!unit->indexed)
		index_unit(unit);

	Dwarf_Die chain[SYMBOL_DEPTH_LIMIT], deeper; /* from the outermost */
	size_t count = 0;
	if ((span = spans_find(&unit->spans, address)))
		chain[count++] = unit->functions[span->value];
	while (count && count < SYMBOL_DEPTH_LIMIT &&
	       find_inlined(&chain[count - 1], address, &deeper, 0))
		chain[count++] = deeper;

	const char *directory = text_attribute(&unit->die, DW_AT_comp_dir);
	frames[0] = (struct debug_frame){ .directory = directory };
	if (count == SYMBOL_DEPTH_LIMIT && find_inlined(&chain[count - 1], address, &deeper, 0))
		set_call_line(unit, &deeper, &frames[0]);
	else
		set_own_line(unit, address, &frames[0]);
	for (size_t i = 0; i < count; i++) {
		if (i > 0) {
			frames[i] = (struct debug_frame){ .directory = directory };
			set_call_line(unit, &chain[count - i], &frames[i]);
		}
		frames[i].function = function_name(&chain[count - 1 - i]);
	}
	return count ? count : 1;
}
