#include "lib/unwind/modules.h"

#include <fnmatch.h>
#include <sys/stat.h>

#include "lib/base/text.h"
#include "lib/unwind/jit_map.h"

/* The loader's entry code has no unwind table, and is no longer than this. */
enum { ENTRY_CODE_BYTES = 96 };

static struct module *find_or_add(struct modules *modules, const char *path, const char *id)
{
	AUTO_FREE char *key = xasprintf("%s %s", id, path);
	struct module *module;
	HASH_FIND_STR(modules->table, key, module);
	if (module)
		return module;
	module = xcalloc(1, sizeof *module);
	module->key = STEAL(key);
	module->path = xstrdup(path);
	HASH_ADD_STR(modules->table, key, module);
	return module;
}

static struct module_store *store_of(struct modules *modules)
{
	if (!modules->store)
		modules->store = module_store_new(modules->copies_folder);
	return modules->store;
}

static struct module *module_of(struct modules *modules, const struct stored_module *stored)
{
	struct module *module = find_or_add(modules, stored->path, stored->id);
	if (!module->build_id)
		module->build_id = xstrdup(stored->id);
	if (!module->file.elf) {
		module->file = stored->file;
		module->opened = false;
	}
	return module;
}

struct module *modules_get_mapped(struct modules *modules, const struct mapped_module *mapped)
{
	return module_of(modules, module_store_get(store_of(modules), mapped));
}

struct module *modules_get_remapped(struct modules *modules, int pid, uint64_t address,
				    uint64_t *offset)
{
	const struct stored_module *stored;
	return module_store_find_remapped(store_of(modules), pid, address, &stored, offset)
		       ? module_of(modules, stored)
		       : NULL;
}

struct module *modules_get_named(struct modules *modules, const char *name, int pid)
{
	char id[16];
	snprintf(id, sizeof id, "#%d", pid);
	struct module *module = find_or_add(modules, name, id);
	module->jit_pid = pid;
	return module;
}

/* Anyone can write in /tmp, and an earlier process with this id may have left its map there. */
static bool is_workloads_file(const char *path, time_t started)
{
	struct stat status;
	return lstat(path, &status) == 0 && S_ISREG(status.st_mode) &&
	       status.st_mtime >= started - 1 && (status.st_uid == geteuid() || geteuid() == 0);
}

static struct jit_address *list_sites(const struct module *module, size_t *count)
{
	struct jit_address *addresses = NULL;
	*count = 0;
	for (struct site *site = module->sites; site; site = site->hh.next)
		*ARRAY_ADD(addresses, *count) =
			(struct jit_address){ site->offset, &site->function };
	return addresses;
}

static void name_generated_code(const struct module *module, time_t started)
{
	AUTO_FREE char *path = xasprintf("/tmp/perf-%d.map", module->jit_pid);
	size_t count;
	AUTO_FREE struct jit_address *addresses = list_sites(module, &count);
	if (is_workloads_file(path, started))
		jit_map_name(path, addresses, count);
}

static void name_kernel_code(const struct module *module, struct kernel_map *map)
{
	size_t count;
	AUTO_FREE struct jit_address *addresses = list_sites(module, &count);
	kernel_map_finish(map, addresses, count);
}

void modules_finish(struct modules *modules)
{
	for (const struct module *module = modules->table; module; module = module->hh.next) {
		if (module->jit_pid)
			name_generated_code(module, modules->started);
		else if (str_equal(module->path, MODULE_KERNEL))
			name_kernel_code(module, &modules->kernel_map);
	}
}

static void module_free(struct module *module)
{
	struct site *site = module->sites;
	HASH_CLEAR(hh, module->sites);
	for (struct site *next; site; site = next) {
		next = site->hh.next;
		rule_free(site->rule);
		free(site->function);
		free(site);
	}
	if (module->eh_frame)
		dwarf_cfi_end(module->eh_frame);
	dwarf_file_close(&module->dwarf);
	functions_free(&module->go_functions);
	elf_file_close(&module->debug_file);
	free(module->key);
	free(module->path);
	free(module->build_id);
	free(module);
}

void modules_free(struct modules *modules)
{
	struct module *module = modules->table;
	HASH_CLEAR(hh, modules->table);
	for (struct module *next; module; module = next) {
		next = module->hh.next;
		module_free(module);
	}
	if (modules->store)
		module_store_finish(STEAL(modules->store));
}

static void open_module(struct module *module)
{
	module->opened = true;
	if (!module->file.elf)
		return;
	module->eh_frame = dwarf_getcfi_elf(module->file.elf);
	module->is_go = elf_file_is_go(&module->file);
	if (module->is_go)
		functions_read(&module->go_functions, &module->file, &module->debug_file);
}

static bool has_debug_frame(const struct elf_file *file)
{
	return elf_file_section(file, ".debug_frame") || elf_file_section(file, ".zdebug_frame");
}

/* Go, and C built without asynchronous unwind tables, have theirs in the debug information. */
static Dwarf_CFI *debug_frame(struct module *module)
{
	if (module->tried_debug_frame || module->path[0] != '/')
		return module->debug_frame;
	module->tried_debug_frame = true;
	const struct elf_file *holder = &module->file;
	if (!has_debug_frame(holder) && elf_file_open_debug(&module->debug_file, holder))
		holder = &module->debug_file;
	if (has_debug_frame(holder) &&
	    dwarf_file_open(&module->dwarf, holder, DWARF_FOR_UNWINDING, NULL))
		module->debug_frame = dwarf_getcfi(module->dwarf.dwarf);
	return module->debug_frame;
}

static bool is_go_function(const struct module *module, uint64_t address, const char *const *names)
{
	const struct function_symbol *symbol =
		module->is_go ? functions_find(&module->go_functions, address) : NULL;
	for (; symbol && *names; names++)
		if (fnmatch(*names, symbol->name, 0) == 0)
			return true;
	return false;
}

/* Go's tables give every function a caller, even those at which its stacks begin. The collector's
 * workers run on stacks of their own, and nothing of the program's calls them. */
static void find_rule(struct site *site)
{
	static const char *const go_roots[] = { "runtime.goexit",
						"runtime.goexit.abi0",
						"runtime.mstart",
						"runtime.mstart.abi0",
						"runtime.mcall",
						"runtime.rt0_go*",
						"runtime.gcBgMarkWorker.func*",
						NULL };
	static const char *const go_switches[] = {
		"runtime.systemstack",	  "runtime.systemstack.abi0", "runtime.morestack",
		"runtime.morestack.abi0", "runtime.asmcgocall*",      NULL
	};
	struct module *module = site->module;
	uint64_t address;
	GElf_Ehdr header;
	if (!gelf_getehdr(module->file.elf, &header) ||
	    !elf_file_address(&module->file, site->offset, &address))
		return;
	site->leaves_stack = is_go_function(module, address, go_switches);
	site->rule = is_go_function(module, address, go_roots)
			     ? rule_new_root()
			     : rule_compile(module->eh_frame, address);
	if (!site->rule)
		site->rule = rule_compile(debug_frame(module), address);
	if (!site->rule && header.e_entry && address - header.e_entry < ENTRY_CODE_BYTES)
		site->rule = rule_new_root();
}

struct site *module_site(struct module *module, uint64_t offset)
{
	struct site *site;
	unsigned hash = offset * UINT64_C(0x9e3779b97f4a7c15) >> 32;
	HASH_FIND_BYHASHVALUE(hh, module->sites, &offset, sizeof offset, hash, site);
	if (site)
		return site;
	if (!module->opened)
		open_module(module);
	site = xcalloc(1, sizeof *site);
	site->offset = offset;
	site->module = module;
	find_rule(site);
	HASH_ADD_BYHASHVALUE(hh, module->sites, offset, sizeof offset, hash, site);
	return site;
}

/* The length of an indirect call, from its ModRM byte and the one after it. */
static size_t indirect_call_length(uint8_t modrm, uint8_t next)
{
	unsigned mode = modrm >> 6, base = modrm & 7;
	if (mode == 3)
		return 2;
	bool is_indexed = base == 4;
	bool is_absolute = mode == 0 && (is_indexed ? next & 7 : base) == 5;
	return 2 + is_indexed + (mode == 2 || is_absolute ? 4 : mode);
}

bool site_may_end_call(const struct site *site)
{
	enum { DIRECT = 0xe8, DIRECT_LENGTH = 5, INDIRECT = 0xff, LONGEST = 7 };
	size_t size = 0;
	const uint8_t *file = (const uint8_t *)elf_rawfile(site->module->file.elf, &size);
	if (!file || site->offset < LONGEST || site->offset + 1 >= size)
		return true;
	const uint8_t *end = file + site->offset + 1;
	for (size_t length = 2; length <= LONGEST; length++) {
		const uint8_t *start = end - length;
		if (start[0] == INDIRECT && (start[1] >> 3 & 7) == 2 &&
		    indirect_call_length(start[1], start[2]) == length)
			return true;
	}
	return end[-DIRECT_LENGTH] == DIRECT;
}
