#include "core/lane/frames.h"

#include <string.h>

#include "core/lane/worker.h"
#include "lib/base/intern.h"
#include "lib/symbol/symbol.h"

enum {
	RECENT_STRING_BITS = 12,
	RECENT_SITE_BITS = 15,
	SITE_LIMIT = 4 << 20,
	STRING_BYTES_LIMIT = 256 << 20
};

/* Strings are their number plus one, and 0 is none. It has no padding, so it serves as a key. */
struct site_key {
	uint64_t offset;
	uint32_t function, file, module, build_id, line, flags;
};

struct recent_site {
	struct site_key key;
	uint32_t number_plus_one;
};

struct frames {
	struct intern string_numbers, site_numbers;
	char **strings;
	size_t string_count;
	/* By the lane's pointer, which mostly repeats: comparing is cheaper than hashing. */
	uint32_t recent_strings[1 << RECENT_STRING_BITS];
	/* One memory access, where the full table takes three that depend on each other. */
	struct recent_site recent_sites[1 << RECENT_SITE_BITS];
	struct site *sites;
	size_t site_count;
	struct symbolizer *symbolizer;
	struct strlist unreadable, replaced;
	struct pairs debug_problems;
	const char *mangled_name;
};

struct frames *frames_new(const char *store_folder)
{
	struct frames *frames = xcalloc(1, sizeof *frames);
	*ARRAY_ADD(frames->strings, frames->string_count) = NULL;
	frames->symbolizer = symbolizer_new(store_folder);
	return frames;
}

static size_t scatter(uint64_t value, int bits)
{
	return value * UINT64_C(0x9e3779b97f4a7c15) >> (64 - bits);
}

static uint32_t string_number(struct frames *frames, const char *string)
{
	if (!string || !string[0])
		return 0;
	uint32_t *recent = &frames->recent_strings[scatter((uintptr_t)string, RECENT_STRING_BITS)];
	if (*recent && strcmp(frames->strings[*recent], string) == 0)
		return *recent;
	*recent = intern_add(&frames->string_numbers, string, strlen(string)) + 1;
	if (*recent == frames->string_count)
		*ARRAY_ADD(frames->strings, frames->string_count) = xstrdup(string);
	if (frames->string_numbers.length > STRING_BYTES_LIMIT)
		worker_quit(WORKER_FLOODED, "gave more than %d MiB of names in frames",
			    STRING_BYTES_LIMIT >> 20);
	return *recent;
}

/* With == or memcmp, gcc stores the fields and reads them back in pairs, which stalls. */
static bool keys_equal(const struct site_key *a, struct site_key b)
{
	return !((a->offset ^ b.offset) | (a->function ^ b.function) | (a->file ^ b.file) |
		 (a->module ^ b.module) | (a->build_id ^ b.build_id) | (a->line ^ b.line) |
		 (a->flags ^ b.flags));
}

static uint32_t site_number(struct frames *frames, const struct site_key *key)
{
	uint32_t number = intern_add(&frames->site_numbers, key, sizeof *key);
	if (number == SITE_LIMIT)
		worker_quit(WORKER_FLOODED, "gave more than %d distinct frames", SITE_LIMIT);
	if (number == frames->site_count)
		ARRAY_ADD(frames->sites, frames->site_count)->count = 0;
	return number;
}

static uint32_t recent_site_number(struct frames *frames, struct site_key key)
{
	uint64_t place = key.offset + ((uint64_t)(key.function + key.module) << 40) + key.line;
	struct recent_site *recent = &frames->recent_sites[scatter(place, RECENT_SITE_BITS)];
	if (!recent->number_plus_one || !keys_equal(&recent->key, key)) {
		recent->key = key;
		recent->number_plus_one = site_number(frames, &recent->key) + 1;
	}
	return recent->number_plus_one - 1;
}

/* Neighbours mostly point to one module, and within a call its name cannot have changed. */
void frames_add(struct frames *frames, const struct profrun_frame *stack, size_t depth,
		uint32_t *numbers)
{
	static const struct profrun_frame none = { 0 };
	const struct profrun_frame *before = &none;
	struct site_key key = { 0 };
	for (const struct profrun_frame *frame = stack; frame < stack + depth; before = frame++) {
		if (frame->function != before->function)
			key.function = string_number(frames, frame->function);
		if (frame->file != before->file)
			key.file = string_number(frames, frame->file);
		if (frame->module != before->module)
			key.module = string_number(frames, frame->module);
		if (frame->build_id != before->build_id)
			key.build_id = string_number(frames, frame->build_id);
		key.offset = frame->offset;
		key.line = frame->line;
		key.flags = frame->flags & PROFRUN_INLINED;
		*numbers++ = recent_site_number(frames, key);
	}
}

uint32_t frames_count(const struct frames *frames)
{
	return (uint32_t)frames->site_count;
}

static void note_module(struct frames *frames, const char *path, enum symbol_module_state state)
{
	struct strlist *list =
		state == SYMBOL_MODULE_REPLACED ? &frames->replaced : &frames->unreadable;
	if (state != SYMBOL_MODULE_READ && !strlist_contains(list, path))
		strlist_add(list, path);
}

static void symbolize(struct frames *frames, const struct profrun_frame *given, struct site *site)
{
	struct symbol_module *module =
		symbolizer_module(frames->symbolizer, given->module, given->build_id);
	struct symbol_place place;
	symbol_lookup(module, given->offset, &place);
	note_module(frames, given->module, symbol_module_state(module));
	const char *problem = symbol_module_problem(module);
	if (problem && !pairs_get(&frames->debug_problems, given->module))
		pairs_set(&frames->debug_problems, given->module, problem);

	site->stripped = !place.named && !place.is_stub && !problem &&
			 symbol_module_state(module) == SYMBOL_MODULE_READ;
	site->count = (uint32_t)place.count;
	site->frames = xcalloc(place.count, sizeof *site->frames);
	for (size_t i = 0; i < place.count; i++) {
		struct profrun_frame *frame = &site->frames[i];
		*frame = *given;
		frame->function = place.frames[i].function;
		if (place.frames[i].file) {
			frame->file = place.frames[i].file;
			frame->line = place.frames[i].line;
		}
		if (i + 1 < place.count)
			frame->flags |= PROFRUN_INLINED;
	}
}

/* The lane's own name. Without one: "[vdso]" and the like, which are no files. */
static const char *given_name(const struct profrun_frame *frame)
{
	if (!frame->function)
		return frame->module ? frame->module : "[unknown]";
	const char *demangled = symbol_demangle(frame->function);
	return demangled ? demangled : frame->function;
}

const struct site *frames_name(struct frames *frames, uint32_t number)
{
	struct site *site = &frames->sites[number];
	if (site->count)
		return site;
	const struct site_key *key = intern_key(&frames->site_numbers, number, NULL);
	struct profrun_frame given = { .function = frames->strings[key->function],
				       .file = frames->strings[key->file],
				       .module = frames->strings[key->module],
				       .build_id = frames->strings[key->build_id],
				       .offset = key->offset,
				       .line = key->line,
				       .flags = key->flags };
	if (!given.function && given.module && given.module[0] != '[') {
		symbolize(frames, &given, site);
	} else {
		given.function = given_name(&given);
		site->frames = xmalloc(sizeof given);
		site->frames[site->count++] = given;
	}
	for (uint32_t i = 0; i < site->count && !frames->mangled_name; i++)
		if (symbol_lacks_demangler(site->frames[i].function))
			frames->mangled_name = site->frames[i].function;
	return site;
}

const struct strlist *frames_unreadable_modules(const struct frames *frames)
{
	return &frames->unreadable;
}

const struct strlist *frames_replaced_modules(const struct frames *frames)
{
	return &frames->replaced;
}

const struct pairs *frames_debug_problems(const struct frames *frames)
{
	return &frames->debug_problems;
}

const char *frames_mangled_name(const struct frames *frames)
{
	return frames->mangled_name;
}
