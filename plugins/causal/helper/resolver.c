#include "plugins/causal/helper/resolver.h"

#include <errno.h>
#include <fnmatch.h>
#include <pthread.h>
#include <string.h>

#include "lib/base/file.h"
#include "lib/heap/site.h"
#include "lib/symbol/module_store.h"
#include "lib/symbol/symbol.h"
#include "plugins/causal/helper/step.h"

#define SITE_CACHE_FILE_LIMIT (256 << 20)
enum { NAME_LIMIT = 4000 }; /* escaped, two of them still fit a line of the profile */

struct binary {
	bool opened, in_scope;
	const struct stored_module *module; /* NULL for generated code */
	uint64_t first_offset; /* in the file, of code that was moved */
	Dwarf_CFI *unwind_table;
	struct symbol_module *symbols;
};

struct resolver {
	struct board *board;
	const struct settings *settings;
	struct module_store *store;
	struct symbolizer *symbolizer;
	char *problem;
	struct binary binaries[BOARD_MODULES];
	struct causal_profile numbering; /* only for its index of names */
	struct causal_location locations[BOARD_LOCATIONS];
	_Atomic uint32_t location_limit;
	size_t answers, described, undescribed;
	pthread_t thread;
	_Atomic bool stopping;
};

/* A pattern matches the whole path, or what follows any '/' in it. */
static bool matches_any(const struct strlist *patterns, const char *path)
{
	for (size_t i = 0; i < patterns->count; i++)
		for (const char *rest = path; rest; rest = strchr(rest, '/'), rest += rest != NULL)
			if (fnmatch(patterns->items[i], rest, 0) == 0)
				return true;
	return false;
}

/* Time in inlined library code goes to the line that uses it. */
static bool source_is_in_scope(const struct settings *settings, const char *path)
{
	if (settings->sources.count)
		return path && matches_any(&settings->sources, path);
	return !path || !(str_starts(path, "/usr/include/") || str_starts(path, "/usr/lib/") ||
			  str_starts(path, "/usr/bin/../") || heap_is_standard_library_file(path) ||
			  str_ends(path, "/profrun/mark.h"));
}

static uint32_t number_location(struct resolver *resolver, const char *name, const char *function)
{
	size_t number = 1 + causal_profile_location(&resolver->numbering, name);
	if (number >= BOARD_LOCATIONS)
		return NO_LOCATION;
	if (number == resolver->location_limit) {
		resolver->locations[number] =
			(struct causal_location){ xstrdup(name), xstrdup(function) };
		resolver->location_limit++;
	}
	return (uint32_t)number;
}

static char *fit_for_profile(const char *name)
{
	AUTO_FREE char *short_enough = xstrndup(name, NAME_LIMIT);
	return str_printable(short_enough);
}

static uint32_t location_of(struct resolver *resolver, const struct symbol_frame *frame)
{
	AUTO_FREE char *function = fit_for_profile(frame->function);
	if (resolver->settings->functions)
		return number_location(resolver, function, function);
	AUTO_FREE char *file = fit_for_profile(frame->file);
	AUTO_FREE char *name = xasprintf("%s:%u", file, frame->line);
	return number_location(resolver, name, function);
}

static void locate(struct resolver *resolver, const struct binary *binary, uint64_t offset,
		   struct site *site)
{
	struct symbol_place place;
	symbol_lookup(binary->symbols, offset, &place);
	const char *problem = symbol_module_problem(binary->symbols);
	if (problem && !resolver->problem) {
		AUTO_FREE char *message =
			xasprintf("the debug information of %s cannot be read: %s",
				  binary->module->path, problem);
		resolver->problem = fit_for_profile(message);
	}
	bool by_function = resolver->settings->functions;
	bool described = by_function ? place.named : place.frames[place.count - 1].file != NULL;
	resolver->described += described;
	resolver->undescribed += !described;
	for (size_t i = 0; described && i < place.count; i++) {
		const struct symbol_frame *frame = &place.frames[i];
		if (!source_is_in_scope(resolver->settings, frame->file))
			continue;
		if (by_function || (frame->file && frame->line))
			site->location = location_of(resolver, frame);
		else /* the compiler gave it no line, and its caller's would be the wrong one */
			site->step.base = STEP_OUTERMOST;
		return;
	}
}

static bool is_executable(const struct module *module, const struct binary *binary, uint64_t offset)
{
	GElf_Ehdr header;
	uint64_t address;
	return gelf_getehdr(binary->module->file.elf, &header) &&
	       elf_file_address(&binary->module->file, binary->first_offset + offset, &address) &&
	       module->entry_distance - offset == header.e_entry - address;
}

static void find_file(struct resolver *resolver, const struct module *module, struct binary *binary)
{
	AUTO_FREE char *path = xstrndup(module->path, sizeof module->path);
	struct mapped_module mapped = { .pid = module->pid,
					.start = module->start,
					.end = module->end,
					.path = path,
					.inode = module->inode };
	if (path[0])
		binary->module = module_store_get(resolver->store, &mapped);
	else if (!module_store_find_remapped(resolver->store, mapped.pid, mapped.start,
					     &binary->module, &binary->first_offset))
		binary->module = NULL;
}

/* `offset` is that of any code in it. NULL if it has no file that can be read. */
static const struct binary *open_binary(struct resolver *resolver, size_t number, uint64_t offset)
{
	if (number >= BOARD_MODULES || !resolver->board->site_cache.modules[number].named)
		return NULL;
	struct binary *binary = &resolver->binaries[number];
	const struct module *module = &resolver->board->site_cache.modules[number];
	bool is_new = !binary->opened;
	binary->opened = true;
	if (is_new)
		find_file(resolver, module, binary);
	if (!binary->module || !binary->module->file.elf)
		return NULL;
	if (!is_new)
		return binary;
	const struct strlist *wanted = &resolver->settings->binaries;
	const char *path = binary->module->path;
	binary->in_scope =
		(strlist_contains(wanted, "MAIN") && is_executable(module, binary, offset)) ||
		(path[0] == '/' && matches_any(wanted, path) && !strstr(path, "/libprofrun-"));
	binary->unwind_table = dwarf_getcfi_elf(binary->module->file.elf);
	if (binary->in_scope)
		binary->symbols = symbolizer_add_file(resolver->symbolizer, &binary->module->file);
	return binary;
}

static void answer(struct resolver *resolver, struct site *site)
{
	uint64_t key = site->key, offset = key & ((UINT64_C(1) << SITE_OFFSET_BITS) - 1), address;
	if (site->answered)
		return;
	const struct binary *binary = open_binary(resolver, (key >> SITE_OFFSET_BITS) - 1, offset);
	offset += binary ? binary->first_offset : 0;
	if (binary && elf_file_address(&binary->module->file, offset, &address))
		site->step = step_at(binary->unwind_table, address);
	if (binary && binary->in_scope)
		locate(resolver, binary, offset, site);
	resolver->answers++;
	site->answered = true;
	board_wake(&site->answered);
}

static void *serve(void *context)
{
	struct resolver *resolver = context;
	struct board *board = resolver->board;
	for (uint32_t asked_before = board->questions_asked; !resolver->stopping;
	     asked_before = board->questions_asked) {
		for (size_t i = 0; i < BOARD_QUESTIONS; i++) {
			uint32_t asked = atomic_exchange(&board->questions[i], 0);
			if (asked)
				answer(resolver,
				       &board->site_cache.sites[(asked - 1) % BOARD_SITES]);
		}
		board_wait(&board->questions_asked, asked_before, NS_PER_S);
	}
	return NULL;
}

/* Their addresses mean nothing in another execution. */
static void forget_anonymous_modules(struct site_cache *cache)
{
	enum { FIRST = BOARD_MODULES - BOARD_ANONYMOUS_MODULES };
	if (!cache->modules[FIRST].key)
		return;
	memset(&cache->modules[FIRST], 0, BOARD_ANONYMOUS_MODULES * sizeof(struct module));
	for (size_t i = 0; i < BOARD_SITES; i++)
		if (cache->sites[i].key >> SITE_OFFSET_BITS > FIRST)
			memset(&cache->sites[i], 0, sizeof(struct site));
}

/* The file is the cache, then the name and function of each location, each ended by a NUL. */
static void load_site_cache(struct resolver *resolver)
{
	AUTO_TEXT struct text saved = { 0 };
	if (!file_read(resolver->settings->site_cache_path, SITE_CACHE_FILE_LIMIT, &saved, NULL) ||
	    saved.length < sizeof(struct site_cache))
		return;
	memcpy(&resolver->board->site_cache, saved.data, sizeof(struct site_cache));
	forget_anonymous_modules(&resolver->board->site_cache);
	const char *end = saved.data + saved.length;
	for (const char *name = saved.data + sizeof(struct site_cache), *function;
	     name < end && (function = name + strlen(name) + 1) < end;
	     name = function + strlen(function) + 1)
		number_location(resolver, name, function);
}

static bool save_site_cache(const struct resolver *resolver, struct error *error)
{
	AUTO_TEXT struct text saved = { 0 };
	text_add_bytes(&saved, &resolver->board->site_cache, sizeof(struct site_cache));
	for (uint32_t i = 1; i < resolver->location_limit; i++) {
		const struct causal_location *location = &resolver->locations[i];
		text_add_bytes(&saved, location->name, strlen(location->name) + 1);
		text_add_bytes(&saved, location->function, strlen(location->function) + 1);
	}
	return file_write(resolver->settings->site_cache_path, saved.data, saved.length, error);
}

struct resolver *resolver_new(struct board *board, const struct settings *settings)
{
	struct resolver *resolver = xcalloc(1, sizeof *resolver);
	resolver->board = board;
	resolver->settings = settings;
	resolver->store = module_store_new(NULL);
	resolver->symbolizer = symbolizer_new(NULL);
	resolver->location_limit = 1;
	load_site_cache(resolver);
	return resolver;
}

bool resolver_start(struct resolver *resolver, struct error *error)
{
	errno = pthread_create(&resolver->thread, NULL, serve, resolver);
	return errno == 0 || error_errno(error, "cannot start a thread");
}

bool resolver_finish(struct resolver *resolver, double *totals, struct error *error)
{
	resolver->board->closed = resolver->stopping = true;
	resolver->board->questions_asked++;
	board_wake(&resolver->board->questions_asked);
	pthread_join(resolver->thread, NULL);
	totals[CAUSAL_DESCRIBED_SITES] += (double)resolver->described;
	totals[CAUSAL_UNDESCRIBED_SITES] += (double)resolver->undescribed;
	return resolver->answers == 0 || save_site_cache(resolver, error);
}

const char *resolver_problem(const struct resolver *resolver)
{
	return resolver->problem;
}

uint32_t resolver_location_limit(const struct resolver *resolver)
{
	return resolver->location_limit;
}

const struct causal_location *resolver_location(const struct resolver *resolver, uint32_t number)
{
	return &resolver->locations[number];
}
