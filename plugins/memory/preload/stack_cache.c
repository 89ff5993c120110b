#include "plugins/memory/preload/stack_cache.h"

#include <string.h>

#include "plugins/memory/preload/module.h"
#include "plugins/memory/preload/request.h"
#include "plugins/memory/preload/writer.h"

enum {
	FIRST_BLOCK = 64 << 10,
	LARGEST_BLOCK = 4 << 20,
	PROCESS_BUDGET = 192 << 20, /* shared between the writers, which start again beyond it */
	LEAST_BUDGET = 1 << 20,
	NEEDS_LIBUNWIND = 1, /* in place of a stack's number, at the end of a list */
	SIGHTINGS_FOR_TRIE = 32
};

/* The second halves of the keys in `numbers`. */
enum { OF_FRAME, OF_MODULE, OF_NAME };

struct check_block {
	struct check_block *next;
	size_t size, used;
	struct check checks[];
};

/* Where a search of the trie stopped. */
struct branch {
	uint64_t from, found;
	size_t checks_done;
};

const uintptr_t stack_cache_end_slot;

void stack_cache_init(struct stack_cache *stacks)
{
	table_init(&stacks->trie);
	table_init(&stacks->numbers);
	table_init(&stacks->digests);
	table_init(&stacks->walk.rules);
	stacks->blocks = NULL;
	stacks->least_trusted = session.settings.verify ? UINT32_MAX : TRACE_FIRST_STACK;
	stacks->block_bytes = 0;
	stacks->last_stack = TRACE_FIRST_STACK - 1;
	stacks->last_module = stacks->last_name = stacks->defined_depth = 0;
	stacks->last.depth = 0;
}

void stack_cache_forget(struct writer *writer)
{
	struct stack_cache *stacks = writer->stacks;
	table_clear(&stacks->trie);
	table_clear(&stacks->numbers);
	table_clear(&stacks->digests);
	table_clear(&stacks->walk.rules);
	for (struct check_block *block; (block = stacks->blocks);) {
		stacks->blocks = block->next;
		ring_unmap_private(block, block->size);
	}
	stack_cache_init(stacks);
	*ring_reserve(&writer->ring, 1) = trace_long(TRACE_FORGET, 0, 0);
}

static bool is_over_budget(const struct stack_cache *stacks)
{
	size_t bytes = stacks->block_bytes + table_bytes(&stacks->trie) +
		       table_bytes(&stacks->numbers) + table_bytes(&stacks->digests) +
		       table_bytes(&stacks->walk.rules);
	return (bytes > LEAST_BUDGET && bytes * ring_link.process->writer_count > PROCESS_BUDGET) ||
	       stacks->last_module > TRACE_MAX_MODULES - WALK_CAPACITY ||
	       stacks->last_stack > PROCESS_BUDGET / sizeof(struct check);
}

/* `size` counts the last NUL. */
static void put_text(struct writer *writer, enum trace_long_kind kind, const char *text,
		     size_t size)
{
	uint32_t words = (uint32_t)(size + 7) / 8;
	uint64_t *record = ring_reserve(&writer->ring, 1 + words);
	record[0] = trace_long(kind, words, 0);
	record[words] = 0;
	memcpy(record + 1, text, size - 1);
}

uint32_t stack_cache_name(struct writer *writer, const char *name)
{
	struct stack_cache *stacks = writer->stacks;
	uint32_t number = name ? table_get(&stacks->numbers, (uintptr_t)name, OF_NAME) : 0;
	if (number || !name)
		return number;
	int saved = errno;
	put_text(writer, TRACE_NAME, name, strnlen(name, TRACE_MAX_TEXT - 1) + 1);
	table_add(&stacks->numbers, (uintptr_t)name, OF_NAME, ++stacks->last_name);
	errno = saved;
	return stacks->last_name;
}

static uint64_t module_number(struct writer *writer, const struct module *module)
{
	struct stack_cache *stacks = writer->stacks;
	uint64_t number = table_get(&stacks->numbers, (uintptr_t)module->map, OF_MODULE);
	if (number)
		return number;
	size_t size = module_path(module, stacks->text, TRACE_MAX_TEXT - TRACER_ID_TEXT) + 1;
	char *id = memset(stacks->text + size, 0, TRACER_ID_TEXT);
	/* Only its contents tell it from the next file at that path, so they must be read now. */
	if (!module_build_id(module, id, TRACER_ID_TEXT))
		request_and_wait(REQUEST_MODULE_ID, (uintptr_t)module->map->l_ld, id);
	size += strlen(id) + 1;
	put_text(writer, TRACE_MODULE, stacks->text, size);
	writer_watch_module(module->map);
	table_add(&stacks->numbers, (uintptr_t)module->map, OF_MODULE, ++stacks->last_module);
	return stacks->last_module;
}

static uint64_t frame_word(struct writer *writer, uintptr_t address)
{
	const uint64_t offsets = (UINT64_C(1) << TRACE_MODULE_SHIFT) - 1;
	uint64_t word = table_get(&writer->stacks->numbers, address, OF_FRAME);
	struct module module;
	if (word || !module_find(address, &module))
		return word ? word : address & offsets;
	word = module_number(writer, &module) << TRACE_MODULE_SHIFT |
	       (module_file_offset(&module, address) & offsets);
	table_add(&writer->stacks->numbers, address, OF_FRAME, word);
	return word;
}

/* Writes the frames that the stack does not share with the last one. It uses up `frames`. */
static uint32_t define_stack(struct writer *writer, struct frames *frames)
{
	struct stack_cache *stacks = writer->stacks;
	uint32_t stack = frames->cut ? TRACE_CUT_ROOT : TRACE_ROOT, shared = 0;
	uint32_t fresh = frames->depth;
	if (stack != stacks->defined_root)
		stacks->defined_depth = 0;
	stacks->defined_root = stack;
	for (; fresh && shared < stacks->defined_depth &&
	       stacks->defined[shared].address == frames->addresses[fresh - 1];
	     fresh--)
		stack = stacks->defined[shared++].stack;
	if (!fresh)
		return stack;

	for (uint32_t i = fresh; i--; shared++) {
		stacks->defined[shared].address = frames->addresses[i];
		stacks->defined[shared].stack = ++stacks->last_stack;
		frames->addresses[i] = frame_word(writer, frames->addresses[i]);
	}
	stacks->defined_depth = shared;
	uint64_t *record = ring_reserve(&writer->ring, 1 + fresh);
	*record++ = trace_long(TRACE_FRAMES, fresh, stack);
	while (fresh--)
		*record++ = frames->addresses[fresh];
	return stacks->last_stack;
}

static struct digest digest_of(const struct frames *frames, bool cut)
{
	struct digest digest = { cut, cut };
	for (uint32_t i = frames->depth; i--;)
		digest = digest_add_callee(digest, frames->addresses[i]);
	return digest;
}

static uint32_t known_number(const struct stack_cache *stacks, struct digest digest)
{
	return (uint32_t)table_get(&stacks->digests, digest.first, digest.second);
}

static uint32_t new_number(struct writer *writer, struct digest digest)
{
	uint32_t stack = define_stack(writer, &writer->stacks->walk.frames);
	table_add(&writer->stacks->digests, digest.first, digest.second, stack);
	return stack;
}

/* After a walk that joined no last unwind. */
static uint32_t number_of_walk(struct writer *writer)
{
	const struct frames *frames = &writer->stacks->walk.frames;
	struct digest digest = digest_of(frames, frames->cut);
	return known_number(writer->stacks, digest) ?: new_number(writer, digest);
}

/* The sightings start again when they earn a place in the trie: a stack needs one for each address
 * at which it stands. */
static uint32_t number_of_last_unwind(struct writer *writer, bool *comes_often)
{
	struct stack_cache *stacks = writer->stacks;
	struct digest digest = stacks->last.frames[stacks->last.depth - 1].digest;
	struct table_entry *entry = table_probe(&stacks->digests, digest.first, digest.second);
	if (!entry->value) {
		last_unwind_copy_frames(&stacks->last, &stacks->walk.frames);
		return new_number(writer, digest);
	}
	uint64_t sightings = ((entry->value >> 32) + 1) % SIGHTINGS_FOR_TRIE;
	entry->value = sightings << 32 | (uint32_t)entry->value;
	*comes_often = sightings == 0;
	return (uint32_t)entry->value;
}

/* For a stack that is not in the trie. */
static struct branch find_branch(const struct table *trie, struct caller caller)
{
	struct branch branch = { (uintptr_t)caller.frame, caller.return_address };
	for (const struct check *check;
	     (check = (const void *)table_get(trie, branch.from, branch.found));) {
		for (; (branch.found = *check->slot) == check->value; check++)
			branch.checks_done++;
		branch.from = (uintptr_t)check;
		branch.checks_done++;
	}
	return branch;
}

static struct check *allocate_checks(struct stack_cache *stacks, size_t count)
{
	struct check_block *block = stacks->blocks;
	if (!block || sizeof *block + (block->used + count) * sizeof(struct check) > block->size) {
		size_t size =
			!block ? FIRST_BLOCK : block->size * (block->size < LARGEST_BLOCK ? 4 : 1);
		if (!(block = ring_map_private(size)))
			return NULL;
		*block = (struct check_block){ stacks->blocks, size };
		stacks->blocks = block;
		stacks->block_bytes += size;
	}
	block->used += count;
	return &block->checks[block->used - count];
}

/* Adds the walk's checks to the trie: only those that come after the branch. */
static void add_branch(struct stack_cache *stacks, struct caller caller, uint32_t stack)
{
	const struct walk *walk = &stacks->walk;
	struct branch branch = find_branch(&stacks->trie, caller);
	if (walk->check_count < branch.checks_done)
		return;
	size_t count = walk->check_count - branch.checks_done;
	struct check *checks = allocate_checks(stacks, count + 1);
	if (!checks)
		return;
	memcpy(checks, &walk->checks[branch.checks_done], count * sizeof *checks);
	checks[count] = (struct check){ &stack_cache_end_slot, stack };
	table_add(&stacks->trie, branch.from, branch.found, (uintptr_t)checks);
}

/* Gives the number of the stack, or NEEDS_LIBUNWIND. One that is cut leaves no last unwind, and
 * costs a whole unwind each time, so it enters the trie at once. */
static uint32_t learn_by_rules(struct writer *writer, struct caller caller)
{
	struct stack_cache *stacks = writer->stacks;
	uint32_t stack;
	if (!walk_by_rules(&stacks->walk, caller, &stacks->last)) {
		stack = NEEDS_LIBUNWIND;
	} else if (stacks->walk.frames.cut) {
		stack = number_of_walk(writer);
	} else {
		bool comes_often = false;
		last_unwind_extend(&stacks->last, &stacks->walk);
		stack = number_of_last_unwind(writer, &comes_often);
		if (!comes_often)
			return stack;
		walk_by_rules(&stacks->walk, caller, NULL);
	}
	add_branch(stacks, caller, stack);
	return stack;
}

static uint32_t learn_by_libunwind(struct writer *writer, struct caller caller)
{
	if (!walk_by_libunwind(&writer->stacks->walk, caller))
		walk_by_rules(&writer->stacks->walk, caller, NULL);
	return number_of_walk(writer);
}

/* Only the frames are compared, since libunwind does not say whether it came to the end. */
static void verify(struct stack_cache *stacks, struct caller caller, uint32_t stack)
{
	if (!walk_by_libunwind(&stacks->walk, caller))
		return;
	session_count(TRACER_VERIFIED_STACKS);
	if (stack != known_number(stacks, digest_of(&stacks->walk.frames, false)) &&
	    stack != known_number(stacks, digest_of(&stacks->walk.frames, true)))
		session_count(TRACER_MISMATCHED_STACKS);
}

uint32_t stack_cache_learn(struct writer *writer, struct caller caller, uint32_t listed)
{
	int saved = errno;
	if (is_over_budget(writer->stacks)) {
		stack_cache_forget(writer);
		listed = 0;
	}
	uint32_t stack = session.settings.portable ? NEEDS_LIBUNWIND : listed;
	if (!stack)
		stack = learn_by_rules(writer, caller);
	if (stack == NEEDS_LIBUNWIND)
		stack = learn_by_libunwind(writer, caller);
	else if (session.settings.verify)
		verify(writer->stacks, caller, stack);
	errno = saved;
	return stack;
}
