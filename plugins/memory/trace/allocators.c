#include "plugins/memory/trace/allocators.h"

#include "lib/base/text.h"
#include "lib/heap/allocator.h"
#include "lib/symbol/elf_file.h"
#include "lib/symbol/symbol.h"

static bool is_allocator(const char *symbol)
{
	if (!str_starts(symbol, "_Z"))
		return strstr(symbol, "al") && heap_is_allocator(symbol);
	/* Demangling a compiler's every symbol would take a tenth of a second. */
	if (!str_starts(symbol, "_Zn") && !strstr(symbol, "alloc5alloc") &&
	    !strstr(symbol, "alloc..alloc"))
		return false;
	AUTO_FREE char *name = symbol_demangle(symbol);
	return name && heap_is_allocator(name);
}

static bool add_function(Elf *elf, const GElf_Sym *symbol, struct allocator_code *code)
{
	GElf_Shdr section;
	if (!gelf_getshdr(elf_getscn(elf, symbol->st_shndx), &section))
		return true;
	uint64_t offset = symbol->st_value - section.sh_addr + section.sh_offset;
	return VECTOR_PUSH(code->ranges, (struct code_range){ offset, offset + symbol->st_size });
}

static bool scan_table(Elf *elf, Elf_Scn *table, struct allocator_code *code)
{
	GElf_Shdr header;
	GElf_Sym symbol;
	Elf_Data *symbols = gelf_getshdr(table, &header) ? elf_getdata(table, NULL) : NULL;
	for (int i = 0; symbols && gelf_getsym(symbols, i, &symbol); i++) {
		if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF)
			continue;
		const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
		if (name && is_allocator(name) && !add_function(elf, &symbol, code))
			return false;
	}
	return true;
}

bool allocators_find(const char *path, const char *build_id, struct allocator_code *code)
{
	struct elf_file file = { 0 };
	if (!elf_file_open(&file, path))
		return true;
	Elf_Scn *table = elf_file_section(&file, ".symtab") ?: elf_file_section(&file, ".dynsym");
	bool replaced = build_id[0] && !str_equal(build_id, file.build_id);
	bool done = !table || replaced || scan_table(file.elf, table, code);
	elf_file_close(&file);
	return done;
}
