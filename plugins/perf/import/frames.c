#include "plugins/perf/import/frames.h"

#include "lib/base/text.h"
#include "lib/symbol/functions.h"
#include "lib/symbol/symbol.h"

enum { PAGE_MASK = 0xfff };

struct imported_module {
	char *path;
	int64_t number;
	struct elf_file file, debug; /* open only if it is the file that was recorded */
	struct functions functions;
	UT_hash_handle hh;
};

struct printed_frame {
	uint64_t address; /* in the process or in the file, as perf's version has it */
	char *symbol, *module;
	uint64_t symbol_offset;
};

/* The names of generated code may hold spaces and brackets, and so may paths. */
static bool parse(char *text, struct printed_frame *frame)
{
	char *rest;
	frame->address = strtoull(text, &rest, 16);
	char *file = strstr(rest, " (/"), *named = strstr(rest, " ([");
	char *module = file ? file : named ? named : strstr(rest, " (");
	if (rest == text || *rest != ' ' || !module || module == rest || !str_ends(module, ")"))
		return false;
	module[strlen(module) - 1] = '\0';
	*module = '\0';
	frame->module = module + strlen(" (");
	frame->symbol = rest + 1;
	char *plus = strrchr(frame->symbol, '+');
	frame->symbol_offset = 0;
	if (plus && str_starts(plus, "+0x")) {
		frame->symbol_offset = strtoull(plus + 1, NULL, 16);
		*plus = '\0';
	}
	return true;
}

static const char *module_name(const struct printed_frame *frame)
{
	if (frame->address >> 63 || str_starts(frame->module, "[kernel"))
		return MODULE_KERNEL;
	if (str_starts(frame->module, "/tmp/perf-") || str_starts(frame->module, "//anon") ||
	    str_starts(frame->module, "[JIT]"))
		return MODULE_JIT;
	return frame->module[0] == '/' || str_equal(frame->module, MODULE_VDSO) ? frame->module
										: MODULE_UNKNOWN;
}

/* Older versions of perf fill a short build id with zeros. */
static bool is_same_id(const char *recorded, const char *own)
{
	return own && str_starts(recorded, own) &&
	       !recorded[strlen(own) + strspn(recorded + strlen(own), "0")];
}

static struct imported_module *module_for(struct frames *frames, const char *path)
{
	struct imported_module *module;
	HASH_FIND_STR(frames->modules, path, module);
	if (module)
		return module;
	module = xcalloc(1, sizeof *module);
	module->path = xstrdup(path);
	module->number = (int64_t)frames->execution->module_count;
	HASH_ADD_STR(frames->modules, path, module);
	/* With no build id to go by, perf has taken its names from the file that is here. */
	const char *recorded = pairs_get(frames->build_ids, path);
	if (path[0] == '/' && elf_file_open(&module->file, path) && recorded &&
	    !is_same_id(recorded, module->file.build_id))
		elf_file_close(&module->file);
	if (module->file.elf) {
		elf_file_open_debug(&module->debug, &module->file);
		functions_read(&module->functions, &module->file, &module->debug);
	}
	*ARRAY_ADD(frames->execution->modules, frames->execution->module_count) =
		(struct capture_module){ xstrdup(path), xstrdup(module->file.build_id) };
	return module;
}

static bool is_same_name(const char *a, const char *b)
{
	size_t length = strcspn(a, "@");
	return strncmp(a, b, length) == 0 && strcspn(b, "@") == length;
}

/* Whether perf's symbol, or its lack of one, is what the file has at that offset. Of several names
 * for one function perf may have chosen another, so `by_name` is false where the offset is known.
 */
static bool agrees(const struct imported_module *module, const struct printed_frame *frame,
		   uint64_t offset, bool by_name)
{
	uint64_t address;
	if (!elf_file_address(&module->file, offset, &address))
		return false;
	const struct function_symbol *symbol = functions_find(&module->functions, address);
	if (!symbol)
		return !by_name && str_equal(frame->symbol, MODULE_UNKNOWN);
	return !str_equal(frame->symbol, MODULE_UNKNOWN) &&
	       symbol->address + frame->symbol_offset == address &&
	       (!by_name || is_same_name(symbol->name, frame->symbol));
}

/* An address in the process shares only its place in the page with the offset. */
static bool find_offset(const struct imported_module *module, const struct printed_frame *frame,
			uint64_t *offset)
{
	size_t size = 0, found = 0;
	if (!module->file.elf || !elf_rawfile(module->file.elf, &size))
		return false;
	*offset = frame->address;
	if (agrees(module, frame, frame->address, false))
		return true;
	for (uint64_t at = frame->address & PAGE_MASK; at < size; at += PAGE_MASK + 1) {
		if (agrees(module, frame, at, true)) {
			*offset = at;
			found++;
		}
	}
	return found == 1;
}

static char *name_as_printed(char *symbol, const char *module)
{
	if (str_equal(symbol, MODULE_UNKNOWN))
		return module[0] == '/' ? xstrdup(MODULE_UNKNOWN) : NULL;
	if (str_equal(module, MODULE_JIT))
		return xstrdup(symbol);
	symbol[functions_base_length(symbol)] = '\0';
	char *plain = symbol_demangle(symbol);
	return plain ? plain : xstrdup(symbol);
}

static bool is_start(const char *symbol)
{
	static const char *const starts[] = {
		"_start",	  "__libc_start_main",	 "__libc_start_call_main",
		"start_thread",	  "_dl_start",		 "_dl_start_user",
		"runtime.goexit", "runtime.goexit.abi0", "runtime.mstart.abi0",
		"runtime.mcall",
	};
	for (size_t i = 0; i < COUNT_OF(starts); i++)
		if (is_same_name(starts[i], symbol))
			return true;
	return false;
}

const struct imported_frame *frames_read(struct frames *frames, char *text, bool is_caller)
{
	text += strspn(text, " \t");
	AUTO_FREE char *key = xasprintf("%d%s", is_caller, text);
	struct imported_frame *known;
	struct printed_frame frame;
	HASH_FIND_STR(frames->known, key, known);
	if (known || !parse(text, &frame))
		return known;

	struct capture_execution *execution = frames->execution;
	const struct imported_module *module = module_for(frames, module_name(&frame));
	known = xcalloc(1, sizeof *known);
	*known = (struct imported_frame){ .key = STEAL(key),
					  .site = (uint32_t)execution->site_count,
					  .in_kernel = str_equal(module->path, MODULE_KERNEL),
					  .is_unmapped = str_equal(module->path, MODULE_UNKNOWN),
					  .is_start = is_start(frame.symbol) };
	HASH_ADD_STR(frames->known, key, known);
	struct capture_site *site = ARRAY_ADD(execution->sites, execution->site_count);
	site->module = module->number;
	uint64_t offset;
	if (find_offset(module, &frame, &offset))
		site->offset = offset - (is_caller && frame.symbol_offset);
	else
		site->function = name_as_printed(frame.symbol, module->path);
	return known;
}

void frames_free(struct frames *frames)
{
	struct imported_frame *frame = frames->known;
	HASH_CLEAR(hh, frames->known);
	for (struct imported_frame *next; frame; frame = next) {
		next = frame->hh.next;
		free(frame->key);
		free(frame);
	}
	struct imported_module *module = frames->modules;
	HASH_CLEAR(hh, frames->modules);
	for (struct imported_module *next; module; module = next) {
		next = module->hh.next;
		functions_free(&module->functions);
		elf_file_close(&module->debug);
		elf_file_close(&module->file);
		free(module->path);
		free(module);
	}
}
