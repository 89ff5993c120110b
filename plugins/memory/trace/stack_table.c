#include "plugins/memory/trace/stack_table.h"

#include "lib/base/file.h"
#include "plugins/memory/trace_format.h"

bool stack_table_start(struct stack_table *stacks, struct findings *findings)
{
	stacks->findings = findings;
	for (uint32_t root = 0; root < STACK_FIRST; root++)
		if (!VECTOR_PUSH(findings->stacks, (struct stack){ root, NO_NUMBER }) ||
		    !VECTOR_PUSH(stacks->first_callees, 0))
			return false;
	return true;
}

uint32_t stack_table_module(struct stack_table *stacks, const char *path, const char *build_id)
{
	struct findings *findings = stacks->findings;
	struct module module = { texts_add_string(&findings->texts, path),
				 texts_add_string(&findings->texts, build_id) };
	if (module.path == NO_NUMBER || module.build_id == NO_NUMBER)
		return NO_NUMBER;
	uint64_t key = index_pair(module.path, module.build_id);
	uint32_t number = index_find(&stacks->module_numbers, key);
	if (number != NO_NUMBER)
		return number;
	number = (uint32_t)findings->modules.count;
	bool made = VECTOR_PUSH(findings->modules, module) &&
		    VECTOR_PUSH(stacks->modules,
				(struct module_facts){
					.is_tracer = str_equal(path_base(path), TRACER_FILE) }) &&
		    index_add(&stacks->module_numbers, key, number);
	return made ? number : NO_NUMBER;
}

uint32_t stack_table_frame(struct stack_table *stacks, uint32_t module, uint64_t offset)
{
	struct findings *findings = stacks->findings;
	uint64_t key = offset + module * GOLDEN_RATIO;
	uint32_t number;
	/* Frames with one key take those that follow it. */
	for (; (number = index_find(&stacks->frame_numbers, key)) != NO_NUMBER; key++)
		if (findings->frames.items[number].module == module &&
		    findings->frames.items[number].offset == offset)
			return number;
	number = (uint32_t)findings->frames.count;
	bool made = VECTOR_PUSH(stacks->owners, OWNER_UNKNOWN) &&
		    VECTOR_PUSH(findings->frames, (struct frame){ offset, module }) &&
		    index_add(&stacks->frame_numbers, key, number);
	return made ? number : NO_NUMBER;
}

uint32_t stack_table_push(struct stack_table *stacks, uint32_t caller, uint32_t frame)
{
	if (frame == NO_NUMBER)
		return NO_NUMBER;
	struct findings *findings = stacks->findings;
	uint32_t first = stacks->first_callees.items[caller];
	if (first && findings->stacks.items[first].frame == frame)
		return first;
	uint64_t key = index_pair(caller, frame);
	uint32_t number = first ? index_find(&stacks->later_callees, key) : NO_NUMBER;
	if (number != NO_NUMBER)
		return number;
	number = (uint32_t)findings->stacks.count;
	if (!VECTOR_PUSH(findings->stacks, (struct stack){ caller, frame }) ||
	    !VECTOR_PUSH(stacks->first_callees, 0))
		return NO_NUMBER;
	if (first)
		return index_add(&stacks->later_callees, key, number) ? number : NO_NUMBER;
	return stacks->first_callees.items[caller] = number;
}

static const struct code_ranges *allocators_of(struct stack_table *stacks, uint32_t number)
{
	struct module_facts *facts = &stacks->modules.items[number];
	if (facts->allocators_known || !stacks->live.find_allocators)
		return &facts->allocators;
	const struct findings *findings = stacks->findings;
	const struct module *module = &findings->modules.items[number];
	facts->allocators_known = stacks->live.find_allocators(
		stacks->live.context, findings_text(findings, module->path),
		findings_text(findings, module->build_id), &facts->allocators);
	return facts->allocators_known ? &facts->allocators : NULL;
}

bool code_ranges_cover(const struct code_ranges *code, uint64_t offset)
{
	VECTOR_EACH(range, code->each)
		if (offset >= range->start && offset < range->end)
			return true;
	return false;
}

uint32_t stack_table_call_site(struct stack_table *stacks, uint32_t stack)
{
	const struct findings *findings = stacks->findings;
	for (; findings->stacks.items[stack].caller >= STACK_FIRST;
	     stack = findings->stacks.items[stack].caller) {
		const struct frame *frame =
			&findings->frames.items[findings->stacks.items[stack].frame];
		if (frame->module == NO_NUMBER)
			break;
		const struct code_ranges *code = allocators_of(stacks, frame->module);
		if (!code)
			return NO_NUMBER;
		if (!code_ranges_cover(code, frame->offset))
			break;
	}
	return stack;
}

static bool is_runtime(struct stack_table *stacks, uint32_t number)
{
	const struct findings *findings = stacks->findings;
	const struct frame *frame = &findings->frames.items[number];
	uint8_t *owner = &stacks->owners.items[number];
	if (*owner == OWNER_UNKNOWN && frame->module != NO_NUMBER && stacks->live.is_runtime) {
		const struct module *module = &findings->modules.items[frame->module];
		*owner = stacks->live.is_runtime(
				 stacks->live.context, findings_text(findings, module->path),
				 findings_text(findings, module->build_id), frame->offset)
				 ? OWNER_RUNTIME
				 : OWNER_USER;
	}
	return *owner == OWNER_RUNTIME;
}

uint32_t stack_table_user_frame(struct stack_table *stacks, uint32_t stack)
{
	const struct stack *all = stacks->findings->stacks.items;
	for (uint32_t at = stack; at >= STACK_FIRST; at = all[at].caller)
		if (!is_runtime(stacks, all[at].frame))
			return all[at].frame;
	return all[stack].frame;
}

bool stack_table_is_tracer(const struct stack_table *stacks, uint32_t frame)
{
	uint32_t module = stacks->findings->frames.items[frame].module;
	return module != NO_NUMBER && stacks->modules.items[module].is_tracer;
}

void stack_table_free(struct stack_table *stacks)
{
	VECTOR_EACH(module, stacks->modules)
		store_free(module->allocators.each.items);
	store_free(stacks->modules.items);
	store_free(stacks->owners.items);
	index_free(&stacks->module_numbers);
	index_free(&stacks->frame_numbers);
	store_free(stacks->first_callees.items);
	index_free(&stacks->later_callees);
}
