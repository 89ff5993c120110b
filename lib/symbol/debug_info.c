/* libdw's own search needs .debug_aranges, which clang leaves out, and walks a whole unit for each
 * address. So units, and the functions of each unit that is used, are indexed here once. */
#include "lib/symbol/debug_info.h"

#include <dwarf.h>

#include "lib/base/text.h"
#include "lib/symbol/dwarf_file.h"
#include "lib/symbol/line_table.h"
#include "lib/symbol/static_functions.h"

enum { NESTING_LIMIT = 256 };
/* Listing every function takes about a second for this much DWARF. */
enum { LISTED_BYTES_LIMIT = 128 << 20 };

struct unit {
	Dwarf_Die die;
	Dwarf_Die tree; /* with -gsplit-dwarf, in the .dwo file; else the same */
	bool indexed;
	struct spans spans; /* of `functions` */
	Dwarf_Die *functions;
	size_t function_count;
	struct line_table lines;
};

struct debug_info {
	struct dwarf_file own, common;
	struct elf_file common_file;
	bool lacks_common; /* then only the lines can be trusted */
	struct error *problem;
	bool must_list;
	struct static_functions statics;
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

static const char *text_attribute(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	return dwarf_formstring(dwarf_attr(die, name, &attribute));
}

static bool has_split_units(Dwarf *dwarf)
{
	uint8_t type;
	for (Dwarf_CU *unit = NULL;
	     dwarf_get_units(dwarf, unit, &unit, NULL, &type, NULL, NULL) == 0;)
		if (type == DW_UT_skeleton)
			return true;
	return false;
}

/* libdw would look by itself, but in fewer places, and would accept the file of another build. */
static void open_common(struct debug_info *info, const struct elf_file *file)
{
	const char *name;
	AUTO_FREE char *id = elf_file_common_link(file, &name);
	if (!id)
		return;
	info->lacks_common =
		!elf_file_open_common(&info->common_file, file, name, id) ||
		!dwarf_file_open(&info->common, &info->common_file, DWARF_FOR_NAMES, NULL);
	if (info->lacks_common)
		error_format(
			info->problem,
			"dwz moved part of it to %s, which is missing or from another build. Put "
			"that file back, or name its folder in PROFRUN_DEBUG_PATH",
			name);
	else
		dwarf_setalt(info->own.dwarf, info->common.dwarf);
}

struct debug_info *debug_info_new(const struct elf_file *file, struct error *problem)
{
	struct dwarf_file own = { 0 };
	AUTO_ERROR struct error error = { 0 };
	if (!elf_file_has_dwarf(file))
		return NULL;
	if (!dwarf_file_open(&own, file, DWARF_FOR_NAMES, &error)) {
		error_format(problem, "%s. Build it again, or install its debug symbols again",
			     error.message);
		dwarf_file_close(&own);
		return NULL;
	}
	if (has_split_units(own.dwarf))
		dwarf_file_reopen_by_path(&own, file);
	struct debug_info *info = xcalloc(1, sizeof *info);
	info->own = own;
	info->problem = problem;
	open_common(info, file);
	Dwarf_Die die = { 0 };
	Dwarf_CU *unit = NULL;
	int status;
	Dwarf_Off size = 0;
	while ((status = dwarf_get_units(own.dwarf, unit, &unit, NULL, NULL, &die, NULL)) == 0) {
		if (die.addr && add_ranges(&info->spans, &die, info->unit_count))
			ARRAY_ADD(info->units, info->unit_count)->die = die;
		size = die.addr ? dwarf_dieoffset(&die) : size;
	}
	if (status < 0)
		error_format(problem, "%s. Build it again, or install its debug symbols again",
			     dwarf_errmsg(-1));
	spans_sort(&info->spans);
	/* Nearly every profile has a frame of the C library, and should not pay for listing it. */
	info->must_list = size < LISTED_BYTES_LIMIT && !str_starts(file->path, SYSTEM_DEBUG_ROOT);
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

/* False if it is in a .dwo file that cannot be read. */
static bool find_tree(struct unit *unit)
{
	uint8_t type = 0;
	dwarf_cu_info(unit->die.cu, NULL, &type, NULL, &unit->tree, NULL, NULL, NULL);
	if (type == DW_UT_skeleton && unit->tree.addr)
		return true;
	unit->tree = unit->die;
	return type != DW_UT_skeleton;
}

static void index_unit(struct debug_info *info, struct unit *unit)
{
	if (!find_tree(unit)) {
		const char *name = text_attribute(&unit->die, DW_AT_dwo_name);
		name = name ? name : text_attribute(&unit->die, DW_AT_GNU_dwo_name);
		error_format(
			info->problem,
			"part of it is in %s, which is missing, unreadable or from another build. "
			"Put that file back, or build without -gsplit-dwarf",
			name ? name : "a .dwo file");
	}
	if (!info->lacks_common)
		index_functions(unit, &unit->tree, 0);
	spans_sort(&unit->spans);

	const Elf_Data *lines = info->own.lines;
	Dwarf_Attribute attribute;
	Dwarf_Word offset;
	if (lines &&
	    dwarf_formudata(dwarf_attr(&unit->die, DW_AT_stmt_list, &attribute), &offset) == 0 &&
	    offset < lines->d_size)
		line_table_read(&unit->lines, (const uint8_t *)lines->d_buf + offset,
				lines->d_size - offset);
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

static void set_own_line(struct unit *unit, uint64_t address, struct debug_frame *frame)
{
	const struct line_row *row = line_table_find(&unit->lines, address);
	Dwarf_Files *files;
	if (row && dwarf_getsrcfiles(&unit->die, &files, NULL) == 0) {
		frame->file = dwarf_filesrc(files, row->file, NULL, NULL);
		frame->line = row->line;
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
		index_unit(info, unit);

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
		frames[i].entry = chain[count - 1 - i];
		frames[i].function = dwarf_function_name(&frames[i].entry);
	}
	return count ? count : 1;
}

char *debug_info_static_file(struct debug_info *info, struct debug_frame *frame, bool is_shared)
{
	if (dwarf_function_is_external(&frame->entry))
		return NULL;
	if (info->must_list) {
		info->must_list = false;
		for (size_t i = 0; i < info->unit_count; i++)
			if (find_tree(&info->units[i]))
				static_functions_add_unit(&info->statics, &info->units[i].tree);
		static_functions_sort(&info->statics);
	}
	size_t depth = info->statics.count
			       ? static_functions_path_depth(&info->statics, &frame->entry)
			       : is_shared;
	return depth ? dwarf_function_file(&frame->entry, depth) : NULL;
}
