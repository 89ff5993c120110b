/* What the sampler takes from a workload. The same bytes serve as a JIT map, a listing of mappings,
 * an expression of an unwind table, and a stack in libc.
 * Seeds: perf/jit.map, perf/maps.txt
 */
#include <signal.h>

#include "lib/base/file.h"
#include "lib/unwind/jit_map.h"
#include "lib/unwind/unwind.h"
#include "tests/fuzz/fuzz.h"

enum { WORD_LIMIT = 512, STACK_ADDRESS = 1 << 20 };

static void as_jit_map(const char *path)
{
	char *names[3] = { NULL };
	struct jit_address addresses[] = { { 0x1044, &names[0] },
					   { UINT64_MAX, &names[1] },
					   { 0, &names[2] } };
	jit_map_name(path, addresses, COUNT_OF(addresses));
	for (size_t i = 0; i < COUNT_OF(names); i++)
		free(names[i]);
}

static void as_mappings(const uint8_t *data, size_t size)
{
	struct modules modules = { 0 };
	struct space space = { .modules = &modules };
	AUTO_FREE char *text = xstrndup((const char *)data, size);
	space_read_maps(&space, text, 0);
	for (size_t i = 0; i < space.count; i++)
		if (space.mappings[i].start >= space.mappings[i].end ||
		    (i && space.mappings[i - 1].end > space.mappings[i].start))
			abort();
	space_clear(&space);
	modules_free(&modules);
}

static void as_expression(const uint8_t *data, size_t size, const struct snapshot *snapshot)
{
	Dwarf_Op operations[64];
	size_t count = 0;
	for (; count < COUNT_OF(operations) && 2 * count + 1 < size; count++)
		operations[count] = (Dwarf_Op){ data[2 * count], (int8_t)data[2 * count + 1], 8 };
	struct expression_inputs inputs = { snapshot, snapshot->registers, STACK_ADDRESS };
	expression_evaluate(operations, count, &inputs, &(uint64_t){ 0 });
}

/* Random words would end every walk at once, so each points into libc or into the stack. */
static uint64_t plausible_word(const uint8_t *bytes)
{
	uint64_t offset = bytes[0] | bytes[1] << 8 | (bytes[2] & 7) << 16;
	return bytes[2] & 0x80 ? STACK_ADDRESS + offset % (WORD_LIMIT * 8)
			       : (uintptr_t)killpg + offset;
}

static void as_stack(const uint8_t *data, size_t size)
{
	static struct modules modules;
	static struct space space = { .modules = &modules };
	static struct call_stack stack;
	AUTO_TEXT struct text maps = { 0 };
	if (!space.count && file_read("/proc/self/maps", 1 << 24, &maps, NULL))
		space_read_maps(&space, maps.data, 0);

	uint64_t words[REGISTER_COUNT + WORD_LIMIT] = { 0 };
	size_t count = 0;
	for (; count < COUNT_OF(words) && 3 * count + 2 < size; count++)
		words[count] = plausible_word(data + 3 * count);
	struct snapshot snapshot = { .stack = (const void *)(words + REGISTER_COUNT),
				     .stack_size = WORD_LIMIT * 8 };
	memcpy(snapshot.registers, words, sizeof snapshot.registers);
	snapshot.registers[REGISTER_SP] = STACK_ADDRESS;
	stack.depth = 0;
	unwind(&space, &snapshot, &stack);
	as_expression(data, size, &snapshot);
}

void fuzz_one(const uint8_t *data, size_t size, const char *path)
{
	as_jit_map(path);
	as_mappings(data, size);
	as_stack(data, size);
}
