/* Stack frames as valgrind prints them:
 *
 *     0x1091C2: churn (sample.c:17)
 *     0x48417B4: malloc (in /usr/libexec/valgrind/vgpreload_dhat-amd64-linux.so)
 *     0x10A4F2: app::main (src/main.rs:9:5)       from Rust's dhat crate */
#ifndef LIB_VALGRIND_FRAME_H
#define LIB_VALGRIND_FRAME_H

#include <profrun/lane.h>
#include <stdbool.h>

#include "lib/base/alloc.h"

struct valgrind_frame {
	char *function; /* never NULL; owns the block that `place` is in */
	const char *place; /* the source file, or with no line the module; may be NULL */
	uint64_t address;
	uint32_t line;
};

/* Cuts "@@GLIBC_2.2.5" off a name, so that it matches across lanes and builds. */
void valgrind_strip_version(char *function);

/* Any text gives a frame. Code without a name is called by its address and module. */
struct valgrind_frame valgrind_frame_parse(const char *text);
void valgrind_frame_free(struct valgrind_frame *frame);

/* Starting a thread allocates, so it shows among a heap profile's frames, if they are this deep. */
enum { VALGRIND_THREAD_START_DEPTH = 6 };
bool valgrind_frames_start_threads(const struct valgrind_frame *frames, size_t count);
bool valgrind_frames_in_launcher(const struct valgrind_frame *frames, size_t count);

/* A stack for a profile. Its frames borrow from those that it was made of. Starts zeroed. */
struct valgrind_stack {
	struct profrun_frame *frames; /* from the call site outwards; at least one */
	size_t depth;
	bool truncated;
};

/* Takes `count` indexes into `table`, innermost first. Drops the allocator's frames, marks inlined
 * ones, and marks the stack as cut if it has `limit` calls and has not reached a root. */
void valgrind_stack_set(struct valgrind_stack *stack, const struct valgrind_frame *table,
			const uint32_t *indexes, size_t count, size_t limit);
void valgrind_stack_free(struct valgrind_stack *stack);
void valgrind_report_truncation(profrun_job *job, size_t stacks, const char *valgrind_option);

#endif
