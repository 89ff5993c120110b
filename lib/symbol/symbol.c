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
	struct elf_file file, debug;
	bool loaded;
	struct functions functions;
	struct debug_info *info;
	struct made_text *names, *paths, *addresses;
};

struct symbolizer {
	struct symbol_module **modules;
	size_t module_count;
};

struct symbolizer *symbolizer_new(void)
{
	return xcalloc(1, sizeof(struct symbolizer));
}

static enum symbol_module_state open_module(struct symbol_module *module)
{
	if (!elf_file_open(&module->file, module->path))
		return SYMBOL_MODULE_UNREADABLE;
	const char *wanted = module->wanted_build_id, *found = module->file.build_id;
	if (!wanted || (found && strcasecmp(wanted, found) == 0))
		return SYMBOL_MODULE_READ;
	elf_file_close(&module->file);
	return SYMBOL_MODULE_REPLACED;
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
	module->state = open_module(module);
	*ARRAY_ADD(symbolizer->modules, symbolizer->module_count) = module;
	return module;
}

enum symbol_module_state symbol_module_state(const struct symbol_module *module)
{
	return module->state;
}

static void load(struct symbol_module *module)
{
	if (!elf_file_has_dwarf(&module->file))
		elf_file_open_debug(&module->debug, &module->file);
	functions_read(&module->functions, &module->file, &module->debug);
	module->info = debug_info_new(module->debug.elf ? &module->debug : &module->file);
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

/* Without a symbol's version, or the suffix of a compiler's copy or part of the function. */
static char *plain_name(const char *raw)
{
	static const char *const suffixes[] = { "@",	  ".cold",  ".constprop.", ".isra.",
						".part.", ".llvm.", ".lto_priv.",  ".localalias" };
	char *name = xstrdup(raw);
	for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
		char *suffix = strstr(name, suffixes[i]);
		if (suffix && suffix > name && suffix[-1] != '.')
			*suffix = '\0';
	}
	char *demangled = symbol_demangle(name);
	if (!demangled)
		return name;
	free(name);
	return demangled;
}

static const char *shown_name(struct symbol_module *module, const char *raw)
{
	char **slot = text_slot(&module->names, (uintptr_t)raw, 0);
	if (!*slot)
		*slot = plain_name(raw);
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
			   struct symbol_place *place)
{
	struct symbol_frame *frame = &place->frames[place->count - 1];
	const char *symbol = functions_name(&module->functions, address);
	uint64_t start = offset;
	if (!symbol && !frame->function) {
		if (functions_unwind_start(&module->file, address, &start))
			symbol = functions_name(&module->functions, start);
		else
			start = offset;
	}
	if (symbol)
		frame->function = shown_name(module, symbol);
	place->named = frame->function != NULL;
	if (!place->named)
		frame->function = address_name(module, start);
}

void symbol_lookup(struct symbol_module *module, uint64_t offset, struct symbol_place *place)
{
	place->count = 1;
	place->named = false;
	place->frames[0] = (struct symbol_frame){ 0 };
	uint64_t address;
	if (module->state != SYMBOL_MODULE_READ ||
	    !elf_file_address(&module->file, offset, &address)) {
		place->frames[0].function = address_name(module, offset);
		return;
	}
	if (!module->loaded)
		load(module);

	struct debug_frame found[SYMBOL_DEPTH_LIMIT];
	size_t count = module->info ? debug_info_lookup(module->info, address, found) : 0;
	for (size_t i = 0; i < count; i++) {
		const char *unnamed = i + 1 < count ? "[inlined]" : NULL;
		place->frames[i] = (struct symbol_frame){
			.function =
				found[i].function ? shown_name(module, found[i].function) : unnamed,
			.file = shown_path(module, &found[i]),
			.line = found[i].line,
		};
		place->count = i + 1;
	}
	name_outermost(module, address, offset, place);
}
