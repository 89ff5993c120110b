/* Gives the modules, frames and stacks of all processes one numbering, and finds call sites. */
#ifndef PLUGINS_MEMORY_TRACE_STACK_TABLE_H
#define PLUGINS_MEMORY_TRACE_STACK_TABLE_H

#include "plugins/memory/analyser/findings.h"

/* Offsets in a module's file. */
struct code_range {
	uint64_t start, end;
};

struct code_ranges {
	VECTOR(struct code_range) each;
};

bool code_ranges_cover(const struct code_ranges *code, uint64_t offset);

struct module_facts {
	/* Allocator functions that it has of its own, as a static operator new, lie between the
	 * caller and malloc. */
	struct code_ranges allocators;
	bool allocators_known, is_tracer;
};

/* The runtime is libc and the standard libraries of C++ and Rust. */
enum frame_owner { OWNER_UNKNOWN, OWNER_USER, OWNER_RUNTIME };

/* While the workload runs, its files can be read. A kept trace holds the answers instead. */
struct live_modules {
	void *context;
	void (*meet_module)(void *context, int pid, const char *path, const char *build_id);
	/* Each is asked once. The first gives false for lack of memory. */
	bool (*find_allocators)(void *context, const char *path, const char *build_id,
				struct code_ranges *allocators);
	bool (*is_runtime)(void *context, const char *path, const char *build_id, uint64_t offset);
};

struct stack_table {
	struct findings *findings;
	struct index module_numbers, frame_numbers;
	/* Most stacks have one callee, and a large index costs a cache miss for each look-up. */
	VECTOR(uint32_t) first_callees; /* beside each stack; 0 while it has none */
	struct index later_callees;
	VECTOR(struct module_facts) modules; /* beside each module */
	VECTOR(uint8_t) owners; /* beside each frame */
	struct live_modules live; /* or zeros */
};

/* A failure gives false or NO_NUMBER, and sets errno. */
bool stack_table_start(struct stack_table *stacks, struct findings *findings);
uint32_t stack_table_module(struct stack_table *stacks, const char *path, const char *build_id);
uint32_t stack_table_frame(struct stack_table *stacks, uint32_t module, uint64_t offset);
uint32_t stack_table_push(struct stack_table *stacks, uint32_t caller, uint32_t frame);
/* The stack without its innermost frames that belong to an allocator. */
uint32_t stack_table_call_site(struct stack_table *stacks, uint32_t stack);
/* The innermost frame of the user's own code, or else the leaf. NO_NUMBER if it has no frame. */
uint32_t stack_table_user_frame(struct stack_table *stacks, uint32_t stack);
/* The tracer's wrappers of fork, exit and the like are left out of stacks. */
bool stack_table_is_tracer(const struct stack_table *stacks, uint32_t frame);
void stack_table_free(struct stack_table *stacks);

#endif
