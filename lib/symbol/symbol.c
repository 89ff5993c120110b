#include "lib/symbol/symbol.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>
#include <uthash.h>

#include "lib/base/file.h"
#include "lib/symbol/debug_info.h"
#include "lib/symbol/functions.h"

/* Text that is made once: from strings of the module's files, or for an unnamed address. */
struct made_text {
	struct made_key {
		uint64_t source, directory;
	} key;
	char *text;
	UT_hash_handle hh;
};

struct symbol_module {
	char *path, *wanted_build_id;
	enum symbol_module_state state;
	const struct elf_file *file; /* `opened`, or its caller's */
	struct elf_file opened, debug;
	bool loaded;
	struct functions functions;
	bool is_go;
	struct spans stubs;
	struct debug_info *info;
	struct error problem;
	struct made_text *names, *static_names, *paths, *addresses;
};

struct symbolizer {
	char *store_folder;
	struct symbol_module **modules;
	size_t module_count;
};

struct symbolizer *symbolizer_new(const char *store_folder)
{
	struct symbolizer *symbolizer = xcalloc(1, sizeof *symbolizer);
	symbolizer->store_folder = xstrdup(store_folder);
	return symbolizer;
}

static enum symbol_module_state open_file(struct symbol_module *module, const char *path)
{
	if (!elf_file_open(&module->opened, path))
		return SYMBOL_MODULE_UNREADABLE;
	AUTO_FREE char *found = module->wanted_build_id ? elf_file_id(&module->opened) : NULL;
	if (!found || strcasecmp(module->wanted_build_id, found) == 0)
		return SYMBOL_MODULE_READ;
	elf_file_close(&module->opened);
	return SYMBOL_MODULE_REPLACED;
}

static enum symbol_module_state open_module(struct symbol_module *module, const char *store_folder)
{
	enum symbol_module_state state = open_file(module, module->path);
	if (state == SYMBOL_MODULE_READ || !store_folder || !module->wanted_build_id)
		return state;
	AUTO_FREE char *copy = path_join(store_folder, module->wanted_build_id);
	if (open_file(module, copy) != SYMBOL_MODULE_READ)
		return state;
	/* Its debug file is still to be looked for beside the original. */
	free(module->opened.path);
	module->opened.path = xstrdup(module->path);
	return SYMBOL_MODULE_READ;
}

struct symbol_module *symbolizer_module(struct symbolizer *symbolizer, const char *path,
					const char *build_id)
{
	if (build_id && !build_id[0])
		build_id = NULL;
	for (size_t i = 0; i < symbolizer->module_count; i++) {
		struct symbol_module *known = symbolizer->modules[i];
		if (str_equal(known->path, path) && str_equal(known->wanted_build_id, build_id))
			return known;
	}
	struct symbol_module *module = xcalloc(1, sizeof *module);
	module->path = xstrdup(path);
	module->wanted_build_id = xstrdup(build_id);
	module->file = &module->opened;
	module->state = open_module(module, symbolizer->store_folder);
	*ARRAY_ADD(symbolizer->modules, symbolizer->module_count) = module;
	return module;
}

struct symbol_module *symbolizer_add_file(struct symbolizer *symbolizer,
					  const struct elf_file *file)
{
	struct symbol_module *module = xcalloc(1, sizeof *module);
	module->path = xstrdup(file->path);
	module->wanted_build_id = elf_file_id(file);
	module->file = file;
	*ARRAY_ADD(symbolizer->modules, symbolizer->module_count) = module;
	return module;
}

enum symbol_module_state symbol_module_state(const struct symbol_module *module)
{
	return module->state;
}

const char *symbol_module_problem(const struct symbol_module *module)
{
	return module->problem.message;
}

/* .plt, its relatives such as .plt.sec, and the .iplt of a static program. */
static void read_stubs(struct spans *stubs, const struct elf_file *file)
{
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		if (!gelf_getshdr(section, &header))
			continue;
		const char *name = elf_file_section_name(file, &header);
		if (str_starts(name, ".plt") || str_equal(name, ".iplt"))
			spans_add(stubs, header.sh_addr, header.sh_addr + header.sh_size, 0);
	}
	spans_sort(stubs);
}

static void load(struct symbol_module *module)
{
	const struct elf_file *file = module->file;
	if (!elf_file_has_dwarf(file) && !elf_file_open_debug(&module->debug, file) &&
	    !elf_file_section(file, ".symtab") && elf_file_section(file, ".gnu_debugdata") &&
	    !elf_file_open_mini_debug(&module->debug, file))
		error_format(&module->problem, "its section .gnu_debugdata is damaged. Install its "
					       "debug symbols, or set PROFRUN_DEBUGINFOD=1");
	functions_read(&module->functions, file, &module->debug);
	module->info = debug_info_new(module->debug.elf ? &module->debug : file, &module->problem);
	read_stubs(&module->stubs, file);
	module->is_go = elf_file_is_go(file);
	module->loaded = true;
}

/* Where the text for this key is kept; it is NULL there the first time. */
static char **text_slot(struct made_text **table, uint64_t source, uint64_t directory)
{
	struct made_text *entry;
	struct made_key key;
	memset(&key, 0, sizeof key);
	key.source = source;
	key.directory = directory;
	HASH_FIND(hh, *table, &key, sizeof key, entry);
	if (!entry) {
		entry = xcalloc(1, sizeof *entry);
		entry->key = key;
		HASH_ADD(hh, *table, key, sizeof key, entry);
	}
	return &entry->text;
}

/* Go's names have dots of their own: main.cold is a function of the package main. */
static const char *shown_name(struct symbol_module *module, const char *raw)
{
	char **slot = text_slot(&module->names, (uintptr_t)raw, 0);
	if (*slot)
		return *slot;
	AUTO_FREE char *name =
		xstrndup(raw, module->is_go ? strlen(raw) : functions_base_length(raw));
	char *demangled = symbol_demangle(name);
	return *slot = demangled ? demangled : STEAL(name);
}

/* Either `symbol` or the frame's function may be absent. Views group frames by name, so static
 * functions of one name get their files in it, as in "helper (parse.c)". */
static const char *distinct_name(struct symbol_module *module, const struct function_symbol *symbol,
				 struct debug_frame *frame)
{
	const char *raw = symbol ? symbol->name : frame->function, *name = shown_name(module, raw);
	bool is_described = frame->function != NULL;
	if (module->is_go || (!is_described && !symbol->file))
		return name;
	char **slot = text_slot(&module->static_names, (uintptr_t)raw,
				is_described ? (uintptr_t)frame->entry.addr : (uintptr_t)symbol);
	if (!*slot) {
		char *file = symbol ? functions_static_file(&module->functions, symbol) : NULL;
		if (is_described) {
			bool is_shared = file != NULL;
			free(file);
			file = debug_info_static_file(module->info, frame, is_shared);
		}
		*slot = file ? xasprintf("%s (%s)", name, file) : (char *)name;
		free(file);
	}
	return *slot;
}

static const char *shown_path(struct symbol_module *module, const struct debug_frame *frame)
{
	/* Distributions make the folder relative, and libdw may have put it in front already. */
	if (!frame->file || frame->file[0] == '/' || !frame->directory ||
	    frame->directory[0] != '/')
		return frame->file;
	char **slot =
		text_slot(&module->paths, (uintptr_t)frame->file, (uintptr_t)frame->directory);
	if (!*slot)
		*slot = path_join(frame->directory, frame->file);
	return *slot;
}

static const char *address_name(struct symbol_module *module, uint64_t address)
{
	char **slot = text_slot(&module->addresses, address, 0);
	if (!*slot)
		*slot = xasprintf("%s+0x%" PRIx64, path_base(module->path), address);
	return *slot;
}

/* The symbol goes before DWARF's name: it is the public one of several aliases, and it has the
 * scopes of a C++ function with internal linkage. So debug files also change no name. */
static void name_outermost(struct symbol_module *module, uint64_t address, uint64_t offset,
			   struct debug_frame *described, struct symbol_place *place)
{
	const struct function_symbol *symbol = functions_find(&module->functions, address);
	uint64_t start = offset;
	if (!symbol && !described->function) {
		if (spans_find(&module->stubs, address)) {
			place->is_stub = true;
			place->frames[place->count - 1].function = "[plt]";
			return;
		}
		if (functions_unwind_start(module->file, address, &start))
			symbol = functions_find(&module->functions, start);
		else
			start = offset;
	}
	place->named = symbol || described->function;
	place->frames[place->count - 1].function =
		place->named ? distinct_name(module, symbol, described)
			     : address_name(module, start);
}

void symbol_lookup(struct symbol_module *module, uint64_t offset, struct symbol_place *place)
{
	place->count = 1;
	place->named = place->is_stub = false;
	place->frames[0] = (struct symbol_frame){ 0 };
	uint64_t address;
	if (module->state != SYMBOL_MODULE_READ ||
	    !elf_file_address(module->file, offset, &address)) {
		place->frames[0].function = address_name(module, offset);
		return;
	}
	if (!module->loaded)
		load(module);

	struct debug_frame found[SYMBOL_DEPTH_LIMIT];
	found[0] = (struct debug_frame){ 0 };
	size_t count = module->info ? debug_info_lookup(module->info, address, found) : 0;
	for (size_t i = 0; i < count; i++) {
		bool has_own_name = i + 1 < count && found[i].function;
		place->frames[i] = (struct symbol_frame){
			.function =
				has_own_name ? distinct_name(module, NULL, &found[i]) : "[inlined]",
			.file = shown_path(module, &found[i]),
			.line = found[i].line,
		};
		place->count = i + 1;
	}
	name_outermost(module, address, offset, &found[place->count - 1], place);
}
