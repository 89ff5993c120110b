#include "plugins/wait/supervisor/object_names.h"

#include <inttypes.h>

#include "lib/symbol/symbol.h"

struct object_name {
	uint64_t address;
	char *name;
	UT_hash_handle hh;
};

/* The address that the file's own tables use, if the object is in the data of this mapping's file.
 */
static bool address_in_file(const struct mapping *mapping, uint64_t *address)
{
	if (!mapping->module || !mapping->module->file.elf)
		return false;
	Elf *elf = mapping->module->file.elf;
	GElf_Phdr segment;
	uint64_t shift = 0;
	bool has_code = false;
	for (int i = 0; !has_code && gelf_getphdr(elf, i, &segment); i++) {
		has_code = segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
			   mapping->offset < segment.p_offset + segment.p_filesz;
		shift = mapping->start - mapping->offset + segment.p_offset - segment.p_vaddr;
	}
	for (int i = 0; has_code && gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_W &&
		    *address - shift - segment.p_vaddr < segment.p_memsz) {
			*address -= shift;
			return true;
		}
	}
	return false;
}

static char *search_table(const struct elf_file *file, const char *table, uint64_t address,
			  bool tells_offset)
{
	Elf_Scn *section = elf_file_section(file, table);
	GElf_Shdr header;
	Elf_Data *symbols = gelf_getshdr(section, &header) ? elf_getdata(section, NULL) : NULL;
	GElf_Sym symbol;
	for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
		uint64_t offset = address - symbol.st_value;
		const char *name = elf_strptr(file->elf, header.sh_link, symbol.st_name);
		if (GELF_ST_TYPE(symbol.st_info) != STT_OBJECT || offset >= symbol.st_size || !name)
			continue;
		AUTO_FREE char *plain = symbol_demangle(name);
		return offset && tells_offset ? xasprintf("%s+0x%" PRIx64, plain ?: name, offset)
					      : xstrdup(plain ?: name);
	}
	return NULL;
}

static char *search_module(const struct module *module, uint64_t address, bool tells_offset)
{
	char *name = search_table(&module->file, ".symtab", address, tells_offset);
	struct elf_file debug = { 0 };
	if (!name && elf_file_open_debug(&debug, &module->file))
		name = search_table(&debug, ".symtab", address, tells_offset);
	elf_file_close(&debug);
	return name ?: search_table(&module->file, ".dynsym", address, tells_offset);
}

const char *object_name(struct program *program, enum wait_kind kind, uint64_t address)
{
	struct object_name *known;
	HASH_FIND(hh, program->names, &address, sizeof address, known);
	if (known)
		return known->name;
	/* A file's data follows its code. */
	const struct space *space = program->space;
	size_t after = 0;
	while (after < space->count && space->mappings[after].start <= address)
		after++;
	const struct mapping *code = after ? &space->mappings[after - 1] : NULL;
	uint64_t in_file = address;
	if (code && code->module)
		module_site(code->module, code->offset); /* opens the file */
	if (!code || !address_in_file(code, &in_file))
		return NULL;
	known = xcalloc(1, sizeof *known);
	known->address = address;
	/* Of other objects only some word inside is known, so an offset would mislead. */
	known->name = search_module(code->module, in_file, wait_is_on_lock(kind));
	HASH_ADD(hh, program->names, address, sizeof address, known);
	return known->name;
}

void object_names_free(struct program *program)
{
	struct object_name *item = program->names;
	HASH_CLEAR(hh, program->names);
	for (struct object_name *next; item; item = next) {
		next = item->hh.next;
		free(item->name);
		free(item);
	}
}
