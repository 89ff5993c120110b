#include "plugins/memory/supervisor/module_code.h"

#include "lib/base/text.h"
#include "lib/heap/allocator.h"
#include "lib/heap/site.h"
#include "lib/proc/maps.h"
#include "lib/symbol/module_store.h"
#include "lib/symbol/symbol.h"

struct known_module {
	char *path, *build_id; /* as the trace has them */
	const struct elf_file *file; /* NULL if it could not be had */
	struct code_ranges library_functions; /* by their names; the user's code may be inlined */
	bool was_scanned;
	struct symbol_module *symbols;
};

struct module_code {
	struct module_store *store;
	struct symbolizer *symbolizer;
	struct known_module *modules;
	size_t count;
};

struct module_code *module_code_new(const char *folder)
{
	struct module_code *code = xcalloc(1, sizeof *code);
	code->store = module_store_new(folder);
	code->symbolizer = symbolizer_new(NULL);
	return code;
}

void module_code_finish(struct module_code *code)
{
	if (!code)
		return;
	module_store_finish(code->store);
	for (size_t i = 0; i < code->count; i++) {
		free(code->modules[i].path);
		free(code->modules[i].build_id);
		store_free(code->modules[i].library_functions.each.items);
	}
	free(code->modules);
	free(code);
}

/* Gets the file of the first mapping that holds the address, or whose path begins so. */
static const struct stored_module *get_mapped(struct module_code *code, int pid, uint64_t address,
					      const char *path, const char *build_id)
{
	AUTO_FREE char *list = xasprintf("/proc/%d/maps", pid);
	char line[PROC_MAPS_LINE_BYTES];
	struct proc_maps maps;
	struct proc_mapping mapping;
	if (!proc_maps_open(&maps, list, line, sizeof line))
		return NULL;
	bool found = false;
	while (!found && proc_maps_next(&maps, &mapping))
		found = path ? str_starts(mapping.path, path)
			     : address >= mapping.start && address < mapping.end;
	proc_maps_close(&maps);
	return found ? module_store_get(code->store,
					&(struct mapped_module){ pid, mapping.start, mapping.end,
								 mapping.path, build_id,
								 mapping.inode })
		     : NULL;
}

const char *module_code_identify(struct module_code *code, int pid, uint64_t address)
{
	const struct stored_module *module = get_mapped(code, pid, address, NULL, NULL);
	return module ? module->id : NULL;
}

void module_code_meet(struct module_code *code, int pid, const char *path, const char *build_id)
{
	const struct stored_module *module = module_store_get(
		code->store,
		&(struct mapped_module){ .pid = pid, .path = path, .build_id = build_id });
	if (!module->file.elf)
		module = get_mapped(code, pid, 0, path, build_id);
	*ARRAY_ADD(code->modules, code->count) =
		(struct known_module){ xstrdup(path), xstrdup(build_id),
				       module && module->file.elf ? &module->file : NULL };
}

/* NULL if its file could not be had. */
static struct known_module *find_module(const struct module_code *code, const char *path,
					const char *build_id)
{
	for (size_t i = 0; i < code->count; i++) {
		struct known_module *module = &code->modules[i];
		if (str_equal(module->build_id, build_id) && str_equal(module->path, path))
			return module->file ? module : NULL;
	}
	return NULL;
}

/* Mangled names of C++'s and Rust's libraries, and Rust's methods of traits. */
static bool may_be_runtime(const char *symbol)
{
	static const char *const prefixes[] = { "_ZSt",
						"_ZNS",
						"_ZNKS",
						"_ZNRS",
						"_ZNOS",
						"_ZZNS",
						"_ZN9__gnu_cxx",
						"_ZNK9__gnu_cxx",
						"_ZN10__cxxabiv1",
						"_ZN3std",
						"_ZN4core",
						"_ZN5alloc",
						"_ZN9hashbrown",
						"_R",
						"__",
						"_start" };
	for (size_t i = 0; symbol[0] == '_' && i < COUNT_OF(prefixes); i++)
		if (str_starts(symbol, prefixes[i]))
			return true;
	return str_starts(symbol, "_ZN") && strstr(symbol, "$LT$");
}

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

static bool add_function(Elf *elf, const GElf_Sym *symbol, struct code_ranges *code)
{
	GElf_Shdr section;
	if (!gelf_getshdr(elf_getscn(elf, symbol->st_shndx), &section))
		return true;
	uint64_t offset = symbol->st_value - section.sh_addr + section.sh_offset;
	return VECTOR_PUSH(code->each, (struct code_range){ offset, offset + symbol->st_size });
}

static bool find_functions(const struct elf_file *file, bool (*is_wanted)(const char *symbol),
			   struct code_ranges *ranges)
{
	Elf_Scn *table = elf_file_section(file, ".symtab") ?: elf_file_section(file, ".dynsym");
	GElf_Shdr header;
	GElf_Sym symbol;
	Elf_Data *symbols = table && gelf_getshdr(table, &header) ? elf_getdata(table, NULL) : NULL;
	for (int i = 0; symbols && gelf_getsym(symbols, i, &symbol); i++) {
		if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF)
			continue;
		const char *name = elf_strptr(file->elf, header.sh_link, symbol.st_name);
		if (name && is_wanted(name) && !add_function(file->elf, &symbol, ranges))
			return false;
	}
	return true;
}

bool module_code_find_allocators(struct module_code *code, const char *path, const char *build_id,
				 struct code_ranges *allocators)
{
	const struct known_module *module = find_module(code, path, build_id);
	return !module || find_functions(module->file, is_allocator, allocators);
}

bool module_code_is_runtime(struct module_code *code, const char *path, const char *build_id,
			    uint64_t offset)
{
	if (heap_is_runtime_frame(&(struct profrun_frame){ .module = path }))
		return true;
	struct known_module *module = find_module(code, path, build_id);
	if (module && !module->was_scanned)
		module->was_scanned =
			find_functions(module->file, may_be_runtime, &module->library_functions);
	if (!module || !code_ranges_cover(&module->library_functions, offset))
		return false;
	if (!module->symbols)
		module->symbols = symbolizer_add_file(code->symbolizer, module->file);
	struct symbol_place place;
	symbol_lookup(module->symbols, offset, &place);
	for (size_t i = 0; i < place.count; i++) {
		if (!heap_is_runtime_frame(&(struct profrun_frame){
			    .function = place.frames[i].function,
			    .file = place.frames[i].file,
			    .module = path,
			    .flags = i + 1 < place.count ? PROFRUN_INLINED : 0 }))
			return false;
	}
	return true;
}
