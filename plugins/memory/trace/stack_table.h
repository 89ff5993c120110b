/* Gives the modules, frames and stacks of all processes one numbering, and finds call sites. */
#ifndef PLUGINS_MEMORY_TRACE_STACK_TABLE_H
#define PLUGINS_MEMORY_TRACE_STACK_TABLE_H

#include "plugins/memory/analyser/findings.h"

/* Offsets in a module's file. */
struct code_range {
	uint64_t start, end;
};

/* Allocator functions that a module has of its own, as a static operator new, lie between the call
 * site and malloc. */
struct allocator_code {
	VECTOR(struct code_range) ranges;
	bool known;
};

struct stack_table {
	struct findings *findings;
	struct index module_numbers, frame_numbers;
	/* Most stacks have one callee, and a large index costs a cache miss for each look-up. */
	VECTOR(uint32_t) first_callees; /* beside each stack; 0 while it has none */
	struct index later_callees;
	VECTOR(struct allocator_code) allocators; /* beside each module */
	/* Asked once about each module that calls the allocator. May be NULL. */
	bool (*find_allocators)(void *context, const char *path, const char *build_id,
				struct allocator_code *code);
	void *context;
};

/* A failure gives false or NO_NUMBER, and sets errno. */
bool stack_table_start(struct stack_table *stacks, struct findings *findings);
uint32_t stack_table_module(struct stack_table *stacks, const char *path, const char *build_id);
uint32_t stack_table_frame(struct stack_table *stacks, uint32_t module, uint64_t offset);
uint32_t stack_table_push(struct stack_table *stacks, uint32_t caller, uint32_t frame);
/* The stack without its innermost frames that belong to an allocator. */
uint32_t stack_table_call_site(struct stack_table *stacks, uint32_t stack);
void stack_table_free(struct stack_table *stacks);

#endif
