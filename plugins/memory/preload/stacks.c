#include "plugins/memory/preload/stacks.h"

#include <string.h>

#include "plugins/memory/preload/module.h"
#include "plugins/memory/preload/writer.h"

enum {
	FIRST_BLOCK = 64 << 10,
	LARGEST_BLOCK = 4 << 20,
	PROCESS_BUDGET = 192 << 20, /* shared between the writers, which start again beyond it */
	LEAST_BUDGET = 1 << 20,
	NEEDS_LIBUNWIND = 1, /* in place of a stack's number, at the end of a list */
	BUILD_ID_TEXT = 130
};

/* The second halves of the keys in `numbers`. A stack's digest has a larger one. */
enum { OF_FRAME, OF_MODULE, OF_NAME, OF_STACK };

struct check_block {
	struct check_block *next;
	size_t size, used;
	struct check checks[];
};

/* Where a search of the trie stopped. */
struct branch {
	uint64_t from, found;
	size_t checks_done;
	uint32_t stack; /* 0 if the trie has no such branch */
};

struct digest {
	uint64_t first, second;
};

const uintptr_t stacks_end_slot;

void stacks_init(struct stacks *stacks)
{
	table_init(&stacks->trie);
	table_init(&stacks->numbers);
	table_init(&stacks->walk.rules);
	stacks->blocks = NULL;
	stacks->least_trusted = session.settings.verify ? UINT32_MAX : TRACE_FIRST_STACK;
	stacks->block_bytes = 0;
	stacks->last_stack = TRACE_FIRST_STACK - 1;
	stacks->last_module = stacks->last_name = stacks->defined_depth = 0;
}

void stacks_forget(struct writer *writer)
{
	struct stacks *stacks = writer->stacks;
	table_clear(&stacks->trie);
	table_clear(&stacks->numbers);
	table_clear(&stacks->walk.rules);
	for (struct check_block *block; (block = stacks->blocks);) {
		stacks->blocks = block->next;
		pages_unmap(block, block->size);
	}
	stacks_init(stacks);
	*writer_reserve(writer, 1) = trace_long(TRACE_FORGET, 0, 0);
}

static bool is_over_budget(const struct stacks *stacks)
{
	size_t bytes = stacks->block_bytes + table_bytes(&stacks->trie) +
		       table_bytes(&stacks->numbers) + table_bytes(&stacks->walk.rules);
	return (bytes > LEAST_BUDGET && bytes * session.image->writer_count > PROCESS_BUDGET) ||
	       stacks->last_module > TRACE_MAX_MODULES - WALK_CAPACITY ||
	       stacks->last_stack > PROCESS_BUDGET / sizeof(struct check);
}

/* `size` counts the last NUL. */
static void put_text(struct writer *writer, enum trace_long_kind kind, const char *text,
		     size_t size)
{
	uint32_t words = (uint32_t)(size + 7) / 8;
	uint64_t *record = writer_reserve(writer, 1 + words);
	record[0] = trace_long(kind, words, 0);
	record[words] = 0;
	memcpy(record + 1, text, size - 1);
}

uint32_t stacks_name(struct writer *writer, const char *name)
{
	struct stacks *stacks = writer->stacks;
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
	struct stacks *stacks = writer->stacks;
	uint64_t number = table_get(&stacks->numbers, (uintptr_t)module->map, OF_MODULE);
	if (number)
		return number;
	size_t size = module_path(module, stacks->text, TRACE_MAX_TEXT - BUILD_ID_TEXT) + 1;
	size += module_build_id(module, stacks->text + size, BUILD_ID_TEXT) + 1;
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
	struct stacks *stacks = writer->stacks;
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
	uint64_t *record = writer_reserve(writer, 1 + fresh);
	*record++ = trace_long(TRACE_FRAMES, fresh, stack);
	while (fresh--)
		*record++ = frames->addresses[fresh];
	return stacks->last_stack;
}

/* 127 bits that stand for the frames. */
static struct digest digest_of(const struct frames *frames)
{
	uint64_t first = 0, second = frames->depth;
	for (uint32_t i = 0; i < frames->depth; i++) {
		first = (first ^ first >> 29 ^ frames->addresses[i]) * UINT64_C(0xbf58476d1ce4e5b9);
		second = (second ^ second >> 32) * UINT64_C(0x94d049bb133111eb) +
			 frames->addresses[i];
	}
	return (struct digest){ first, second | UINT64_C(1) << 63 };
}

/* For a stack that the trie cannot hold. */
static uint32_t number_by_digest(struct writer *writer, struct frames *frames)
{
	struct digest digest = digest_of(frames);
	digest.first += frames->cut;
	uint32_t stack = table_get(&writer->stacks->numbers, digest.first, digest.second);
	if (!stack) {
		stack = define_stack(writer, frames);
		table_add(&writer->stacks->numbers, digest.first, digest.second, stack);
	}
	return stack;
}

static struct branch search(const struct table *trie, struct caller caller)
{
	struct branch branch = { (uintptr_t)caller.frame, caller.return_address };
	for (const struct check *check;
	     (check = (const void *)table_get(trie, branch.from, branch.found));) {
		for (; (branch.found = *check->slot) == check->value; check++)
			branch.checks_done++;
		if (check->slot == &stacks_end_slot) {
			branch.stack = (uint32_t)check->value;
			break;
		}
		branch.from = (uintptr_t)check;
		branch.checks_done++;
	}
	return branch;
}

static struct check *allocate_checks(struct stacks *stacks, size_t count)
{
	struct check_block *block = stacks->blocks;
	if (!block || sizeof *block + (block->used + count) * sizeof(struct check) > block->size) {
		size_t size =
			!block ? FIRST_BLOCK : block->size * (block->size < LARGEST_BLOCK ? 4 : 1);
		if (!(block = pages_map(size)))
			return NULL;
		*block = (struct check_block){ stacks->blocks, size };
		stacks->blocks = block;
		stacks->block_bytes += size;
	}
	block->used += count;
	return &block->checks[block->used - count];
}

/* Keeps only the checks that come after the branch. */
static void add_branch(struct stacks *stacks, const struct branch *branch, uint32_t stack)
{
	const struct walk *walk = &stacks->walk;
	if (walk->check_count < branch->checks_done)
		return;
	size_t count = walk->check_count - branch->checks_done;
	struct check *checks = allocate_checks(stacks, count + 1);
	if (!checks)
		return;
	memcpy(checks, &walk->checks[branch->checks_done], count * sizeof *checks);
	checks[count] = (struct check){ &stacks_end_slot, stack };
	table_add(&stacks->trie, branch->from, branch->found, (uintptr_t)checks);
}

/* Gives the number of the stack, or NEEDS_LIBUNWIND. */
static uint32_t search_or_add(struct writer *writer, struct caller caller)
{
	struct stacks *stacks = writer->stacks;
	struct branch branch = search(&stacks->trie, caller);
	if (branch.stack)
		return branch.stack;
	uint32_t stack = NEEDS_LIBUNWIND;
	if (walk_by_rules(&stacks->walk, caller)) {
		uint64_t digest =
			session.settings.verify ? digest_of(&stacks->walk.frames).first : 0;
		stack = define_stack(writer, &stacks->walk.frames);
		if (digest && !table_get(&stacks->numbers, stack, OF_STACK))
			table_add(&stacks->numbers, stack, OF_STACK, digest);
	}
	add_branch(stacks, &branch, stack);
	return stack;
}

static void verify(struct stacks *stacks, struct caller caller, uint32_t stack)
{
	if (!walk_by_libunwind(&stacks->walk, caller))
		return;
	session_count(RING_VERIFIED_STACKS);
	if (table_get(&stacks->numbers, stack, OF_STACK) != digest_of(&stacks->walk.frames).first)
		session_count(RING_MISMATCHED_STACKS);
}

static uint32_t learn(struct writer *writer, struct caller caller)
{
	struct stacks *stacks = writer->stacks;
	uint32_t stack =
		session.settings.portable ? NEEDS_LIBUNWIND : search_or_add(writer, caller);
	if (stack != NEEDS_LIBUNWIND) {
		if (session.settings.verify)
			verify(stacks, caller, stack);
		return stack;
	}
	if (!walk_by_libunwind(&stacks->walk, caller))
		walk_by_rules(&stacks->walk, caller);
	return number_by_digest(writer, &stacks->walk.frames);
}

uint32_t stacks_learn(struct writer *writer, struct caller caller)
{
	int saved = errno;
	if (is_over_budget(writer->stacks))
		stacks_forget(writer);
	uint32_t stack = learn(writer, caller);
	errno = saved;
	return stack;
}
