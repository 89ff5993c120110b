#include "lib/inject/imports.h"

#include <dlfcn.h>
#include <link.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static uintptr_t dynamic_value(const struct link_map *map, long tag)
{
	for (const Elf64_Dyn *entry = map->l_ld; entry->d_tag != DT_NULL; entry++) {
		if (entry->d_tag == tag)
			return entry->d_un.d_val;
	}
	return 0;
}

/* The loader relocates these entries on most architectures, but not on all. */
const void *imports_dynamic_table(const struct link_map *map, long tag)
{
	uintptr_t address = dynamic_value(map, tag);
	return (const void *)(address && address < map->l_addr ? address + map->l_addr : address);
}

/* The page stays writable: it may hold data too. */
static bool overwrite(uintptr_t slot, void (*replacement)(void))
{
	uintptr_t page_size = (uintptr_t)getpagesize();
	if (mprotect((void *)(slot & -page_size), page_size, PROT_READ | PROT_WRITE) != 0)
		return false;
	*(void (**)(void))slot = replacement;
	return true;
}

bool imports_redirect(void *library, const char *name, void (*replacement)(void))
{
	static const long tables[][2] = { { DT_JMPREL, DT_PLTRELSZ }, { DT_RELA, DT_RELASZ } };
	struct link_map *map;
	if (dlinfo(library, RTLD_DI_LINKMAP, &map) != 0)
		return false;
	const Elf64_Sym *symbols = imports_dynamic_table(map, DT_SYMTAB);
	const char *names = imports_dynamic_table(map, DT_STRTAB);

	for (size_t t = 0; t < sizeof tables / sizeof *tables; t++) {
		const Elf64_Rela *relocations = imports_dynamic_table(map, tables[t][0]);
		size_t count = dynamic_value(map, tables[t][1]) / sizeof *relocations;
		for (size_t i = 0; i < count; i++) {
			const Elf64_Sym *symbol = &symbols[ELF64_R_SYM(relocations[i].r_info)];
			if (strcmp(names + symbol->st_name, name) == 0 &&
			    !overwrite(map->l_addr + relocations[i].r_offset, replacement))
				return false;
		}
	}
	return true;
}
