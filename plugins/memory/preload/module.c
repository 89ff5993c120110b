#include "plugins/memory/preload/module.h"

#include <dlfcn.h>

#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "lib/proc/maps.h"
#include "lib/ring/writer.h"

static const Elf64_Phdr *segment_at(const struct module *module, uintptr_t base, uintptr_t address)
{
	for (size_t i = 0; i < module->segment_count; i++) {
		const Elf64_Phdr *segment = &module->segments[i];
		if (segment->p_type == PT_LOAD &&
		    address - base - segment->p_vaddr < segment->p_memsz)
			return segment;
	}
	return NULL;
}

struct search {
	uintptr_t address;
	struct module *module;
};

static int try_module(struct dl_phdr_info *info, size_t size, void *context)
{
	struct search *search = context;
	struct module module = { _r_debug.r_map, info->dlpi_phdr, info->dlpi_phnum };
	if (!segment_at(&module, info->dlpi_addr, search->address))
		return 0;
	while (module.map && module.map->l_name != info->dlpi_name)
		module.map = module.map->l_next;
	*search->module = module;
	return module.map != NULL;
}

static bool find_with_lock(uintptr_t address, struct module *module)
{
	return dl_iterate_phdr(try_module, &(struct search){ address, module });
}

/* The loader's lock is best avoided: a child that is forked while it is held can never take it. */
bool module_find(uintptr_t address, struct module *module)
{
#if __GLIBC_PREREQ(2, 35)
	struct dl_find_object found;
	if (_dl_find_object((void *)address, &found) != 0)
		return false;
	const Elf64_Ehdr *header = found.dlfo_map_start;
	module->map = found.dlfo_link_map;
	if (!module->map->l_name[0]) {
		module->segments = (const Elf64_Phdr *)getauxval(AT_PHDR);
		module->segment_count = getauxval(AT_PHNUM);
		return true;
	}
	if (memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 &&
	    header->e_phoff + header->e_phnum * sizeof(Elf64_Phdr) <= 4096) {
		module->segments = (const Elf64_Phdr *)((const char *)header + header->e_phoff);
		module->segment_count = header->e_phnum;
		return true;
	}
#endif
	return find_with_lock(address, module);
}

const struct link_map *module_map_at(uintptr_t address)
{
	struct module module;
	return module_find(address, &module) ? module.map : NULL;
}

const void *module_frame_index(const struct module *module)
{
	for (size_t i = 0; i < module->segment_count; i++) {
		if (module->segments[i].p_type == PT_GNU_EH_FRAME)
			return (const void *)(module->map->l_addr + module->segments[i].p_vaddr);
	}
	return NULL;
}

uint64_t module_file_offset(const struct module *module, uintptr_t address)
{
	const Elf64_Phdr *segment = segment_at(module, module->map->l_addr, address);
	uint64_t linked = address - module->map->l_addr;
	return segment ? linked - segment->p_vaddr + segment->p_offset : linked;
}

int module_protection(const struct module *module, uintptr_t address)
{
	const Elf64_Phdr *segment = segment_at(module, module->map->l_addr, address);
	uint32_t flags = segment ? segment->p_flags : 0;
	return PROT_READ | (flags & PF_W ? PROT_WRITE : 0) | (flags & PF_X ? PROT_EXEC : 0);
}

uintptr_t module_end(const struct module *module)
{
	uintptr_t end = 0;
	for (size_t i = 0; i < module->segment_count; i++) {
		if (module->segments[i].p_type == PT_LOAD)
			end = module->segments[i].p_vaddr + module->segments[i].p_memsz;
	}
	return module->map->l_addr + end;
}

/* A relative name may be from before a chdir, and the program itself has none. */
static const char *mapped_path(uintptr_t address, char *line, size_t capacity)
{
	struct proc_maps maps;
	struct proc_mapping mapping;
	if (!proc_maps_open(&maps, PROC_OWN_MAPS, line, capacity))
		return NULL;
	bool found = false;
	while (!found && proc_maps_next(&maps, &mapping))
		found = address < mapping.end;
	proc_maps_close(&maps);
	return found && mapping.path[0] == '/' ? mapping.path : NULL;
}

static size_t copy_text(char *to, size_t capacity, const char *text)
{
	size_t length = strnlen(text, capacity - 1);
	memmove(to, text, length);
	to[length] = '\0';
	return length;
}

size_t module_path(const struct module *module, char *path, size_t capacity)
{
	const char *name = module->map->l_name;
	bool started_by_kernel = !name[0] && getauxval(AT_BASE);
	const char *mapped = name[0] == '/' || started_by_kernel
				     ? NULL
				     : mapped_path((uintptr_t)module->map->l_ld, path, capacity);
	if (!mapped && !name[0])
		return ring_program_path(path, capacity);
	return copy_text(path, capacity, mapped ? mapped : name);
}

static const Elf64_Nhdr *find_build_id(uintptr_t notes, const Elf64_Phdr *segment)
{
	uintptr_t end = notes + segment->p_memsz, padding = segment->p_align == 8 ? 7 : 3;
	while (notes + sizeof(Elf64_Nhdr) <= end) {
		const Elf64_Nhdr *note = (const Elf64_Nhdr *)notes;
		notes = ((uintptr_t)(note + 1) + note->n_namesz + padding) & ~padding;
		notes = (notes + note->n_descsz + padding) & ~padding;
		if (notes <= end && note->n_type == NT_GNU_BUILD_ID && note->n_namesz == 4 &&
		    memcmp(note + 1, "GNU", 4) == 0)
			return note;
	}
	return NULL;
}

size_t module_build_id(const struct module *module, char *hex, size_t capacity)
{
	const Elf64_Nhdr *note = NULL;
	for (size_t i = 0; i < module->segment_count && !note; i++) {
		const Elf64_Phdr *segment = &module->segments[i];
		if (segment->p_type == PT_NOTE)
			note = find_build_id(module->map->l_addr + segment->p_vaddr, segment);
	}
	size_t length = note && note->n_descsz < capacity / 2 ? note->n_descsz * 2 : 0;
	for (size_t i = 0; i < length; i++) {
		uint8_t byte = ((const uint8_t *)(note + 1))[4 + i / 2];
		hex[i] = "0123456789abcdef"[i % 2 ? byte & 15 : byte >> 4];
	}
	hex[length] = '\0';
	return length;
}
