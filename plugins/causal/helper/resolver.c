#include "plugins/causal/helper/resolver.h"

#include <errno.h>
#include <fnmatch.h>
#include <pthread.h>
#include <string.h>
#include <sys/auxv.h>

#include "lib/base/file.h"
#include "lib/symbol/elf_file.h"
#include "lib/symbol/symbol.h"
#include "plugins/causal/helper/step.h"

#define ATLAS_FILE_LIMIT (256 << 20)
enum { NAME_LIMIT = 4000 }; /* escaped, two of them still fit a line of the profile */

struct binary {
	bool opened, in_scope;
	struct elf_file file;
	Dwarf_CFI *unwind_table;
	struct symbol_module *symbols;
};

struct resolver {
	struct board *board;
	const struct settings *settings;
	struct symbolizer *symbolizer;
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
			  str_starts(path, "/usr/bin/../") || str_starts(path, "/rustc/") ||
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

/* The kernel maps the same one into every process, this one included. */
static Elf *open_vdso(void)
{
	const GElf_Ehdr *header = (const GElf_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	if (!header)
		return NULL;
	size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
	elf_version(EV_CURRENT);
	return elf_memory(memcpy(xmalloc(size), header, size), size);
}

static const struct binary *open_binary(struct resolver *resolver, size_t number)
{
	if (number >= BOARD_MODULES || !resolver->board->atlas.modules[number].named)
		return NULL;
	struct binary *binary = &resolver->binaries[number];
	const struct module *module = &resolver->board->atlas.modules[number];
	if (binary->opened)
		return binary;
	binary->opened = true;
	AUTO_FREE char *path = xstrndup(module->path, sizeof module->path);
	const struct strlist *wanted = &resolver->settings->binaries;
	if (str_equal(path, "[vdso]"))
		binary->file.elf = open_vdso();
	else if (path[0] == '/' && elf_file_open(&binary->file, path))
		binary->in_scope = (module->is_main && strlist_contains(wanted, "MAIN")) ||
				   (matches_any(wanted, path) && !strstr(path, "/libprofrun-"));
	if (binary->file.elf)
		binary->unwind_table = dwarf_getcfi_elf(binary->file.elf);
	if (binary->in_scope)
		binary->symbols = symbolizer_module(resolver->symbolizer, path, NULL);
	return binary;
}

static void answer(struct resolver *resolver, struct site *site)
{
	uint64_t key = site->key, offset = key & ((UINT64_C(1) << SITE_OFFSET_BITS) - 1), address;
	const struct binary *binary = open_binary(resolver, (key >> SITE_OFFSET_BITS) - 1);
	if (site->answered)
		return;
	if (binary && binary->file.elf && elf_file_address(&binary->file, offset, &address))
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
	for (uint32_t rung = board->doorbell; !resolver->stopping; rung = board->doorbell) {
		for (size_t i = 0; i < BOARD_QUESTIONS; i++) {
			uint32_t asked = atomic_exchange(&board->questions[i], 0);
			if (asked)
				answer(resolver, &board->atlas.sites[(asked - 1) % BOARD_SITES]);
		}
		board_wait(&board->doorbell, rung, NS_PER_S);
	}
	return NULL;
}

/* The file is the atlas, then the name and function of each location, each ended by a NUL. */
static void load_atlas(struct resolver *resolver)
{
	AUTO_TEXT struct text saved = { 0 };
	if (!file_read(resolver->settings->atlas_path, ATLAS_FILE_LIMIT, &saved, NULL) ||
	    saved.length < sizeof(struct atlas))
		return;
	memcpy(&resolver->board->atlas, saved.data, sizeof(struct atlas));
	const char *end = saved.data + saved.length;
	for (const char *name = saved.data + sizeof(struct atlas), *function;
	     name < end && (function = name + strlen(name) + 1) < end;
	     name = function + strlen(function) + 1)
		number_location(resolver, name, function);
}

static bool save_atlas(const struct resolver *resolver, struct error *error)
{
	AUTO_TEXT struct text saved = { 0 };
	text_add_bytes(&saved, &resolver->board->atlas, sizeof(struct atlas));
	for (uint32_t i = 1; i < resolver->location_limit; i++) {
		const struct causal_location *location = &resolver->locations[i];
		text_add_bytes(&saved, location->name, strlen(location->name) + 1);
		text_add_bytes(&saved, location->function, strlen(location->function) + 1);
	}
	return file_write(resolver->settings->atlas_path, saved.data, saved.length, error);
}

struct resolver *resolver_new(struct board *board, const struct settings *settings)
{
	struct resolver *resolver = xcalloc(1, sizeof *resolver);
	resolver->board = board;
	resolver->settings = settings;
	resolver->symbolizer = symbolizer_new(NULL);
	resolver->location_limit = 1;
	load_atlas(resolver);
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
	resolver->board->doorbell++;
	board_wake(&resolver->board->doorbell);
	pthread_join(resolver->thread, NULL);
	totals[CAUSAL_DESCRIBED_SITES] += (double)resolver->described;
	totals[CAUSAL_UNDESCRIBED_SITES] += (double)resolver->undescribed;
	return resolver->answers == 0 || save_atlas(resolver, error);
}

uint32_t resolver_location_limit(const struct resolver *resolver)
{
	return resolver->location_limit;
}

const struct causal_location *resolver_location(const struct resolver *resolver, uint32_t number)
{
	return &resolver->locations[number];
}
