#include "lib/unwind/modules.h"

#include <inttypes.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/stat.h>

#include "lib/base/text.h"
#include "lib/unwind/jit_map.h"

/* The loader's entry code has no unwind table, and is no longer than this. */
enum { ENTRY_CODE_BYTES = 96 };

struct module *modules_get(struct modules *modules, const char *path, const char *build_id,
			   uint64_t identity)
{
	AUTO_FREE char *key = build_id ? xasprintf("%s %s", build_id, path)
				       : xasprintf("#%" PRIu64 " %s", identity, path);
	struct module *module;
	HASH_FIND_STR(modules->table, key, module);
	if (module)
		return module;
	module = xcalloc(1, sizeof *module);
	module->key = STEAL(key);
	module->path = xstrdup(path);
	module->build_id = xstrdup(build_id);
	HASH_ADD_STR(modules->table, key, module);
	return module;
}

/* Anyone can write in /tmp, and an earlier process with this id may have left its map there. */
static bool is_workloads_file(const char *path, time_t started)
{
	struct stat status;
	return lstat(path, &status) == 0 && S_ISREG(status.st_mode) &&
	       status.st_mtime >= started - 1 && (status.st_uid == geteuid() || geteuid() == 0);
}

static void name_generated_code(const struct module *module, time_t started)
{
	AUTO_FREE char *path = xasprintf("/tmp/perf-%d.map", module->jit_pid);
	if (!is_workloads_file(path, started))
		return;
	AUTO_FREE struct jit_address *addresses = NULL;
	size_t count = 0;
	for (struct site *site = module->sites; site; site = site->hh.next)
		*ARRAY_ADD(addresses, count) =
			(struct jit_address){ site->offset, &site->function };
	jit_map_name(path, addresses, count);
}

void modules_finish(struct modules *modules)
{
	for (const struct module *module = modules->table; module; module = module->hh.next)
		if (module->jit_pid)
			name_generated_code(module, modules->started);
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
	dwarf_end(module->dwarf);
	elf_file_close(&module->debug_file);
	elf_file_close(&module->file);
	free(module->image);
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
}

/* The kernel gives every process the same one, so ours will do. */
static void open_vdso(struct module *module)
{
	const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);
	if (!header)
		return;
	size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
	module->image = memcpy(xmalloc(size), header, size);
	elf_version(EV_CURRENT);
	module->file.elf = elf_memory(module->image, size);
}

static void open_module(struct module *module)
{
	module->opened = true;
	if (str_equal(module->path, MODULE_VDSO))
		open_vdso(module);
	else if (module->path[0] == '/')
		elf_file_open(&module->file, module->path);
	if (!module->build_id)
		module->build_id = xstrdup(module->file.build_id);
	if (!str_equal(module->build_id, module->file.build_id))
		elf_file_close(&module->file); /* replaced since it was mapped */
	if (module->file.elf)
		module->eh_frame = dwarf_getcfi_elf(module->file.elf);
}

static bool has_debug_frame(const struct elf_file *file)
{
	return elf_file_section(file, ".debug_frame") || elf_file_section(file, ".zdebug_frame");
}

/* Go, and C built without asynchronous unwind tables, have theirs in the debug information. */
static Dwarf_CFI *debug_frame(struct module *module)
{
	if (module->tried_debug_frame || module->image)
		return module->debug_frame;
	module->tried_debug_frame = true;
	const struct elf_file *holder = &module->file;
	if (!has_debug_frame(holder) && elf_file_open_debug(&module->debug_file, holder))
		holder = &module->debug_file;
	if (has_debug_frame(holder))
		module->dwarf = dwarf_begin_elf(holder->elf, DWARF_C_READ, NULL);
	module->debug_frame = dwarf_getcfi(module->dwarf);
	return module->debug_frame;
}

static struct rule *find_rule(struct module *module, uint64_t offset)
{
	uint64_t address;
	GElf_Ehdr header;
	if (!gelf_getehdr(module->file.elf, &header) ||
	    !elf_file_address(&module->file, offset, &address))
		return NULL;
	struct rule *rule = rule_compile(module->eh_frame, address);
	if (!rule)
		rule = rule_compile(debug_frame(module), address);
	if (!rule && header.e_entry && address - header.e_entry < ENTRY_CODE_BYTES)
		rule = rule_new_root();
	return rule;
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
	site->rule = find_rule(module, offset);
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
