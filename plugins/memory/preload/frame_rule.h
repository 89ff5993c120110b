/* Reads from .eh_frame how to get from an x86-64 frame to its caller's. */
#ifndef PLUGINS_MEMORY_PRELOAD_FRAME_RULE_H
#define PLUGINS_MEMORY_PRELOAD_FRAME_RULE_H

#include <stdint.h>

/* The CFA is the caller's stack pointer, and the return address lies just below it. */
enum frame_kind {
	FRAME_UNDESCRIBED = 1,
	FRAME_UNUSUAL, /* described, but not in a way listed here */
	FRAME_OUTERMOST,
	FRAME_SIGNAL, /* the stack pointer is at a ucontext_t */
	FRAME_FROM_SP, /* CFA = sp + cfa_offset */
	FRAME_FROM_BP, /* CFA = bp + cfa_offset */
	FRAME_REALIGNED /* CFA = *(bp + cfa_offset) */
};

enum frame_bp { FRAME_BP_KEPT, FRAME_BP_AT_CFA, FRAME_BP_AT_BP }; /* plus bp_offset */

struct frame_rule {
	int32_t cfa_offset;
	int16_t bp_offset;
	uint8_t kind, bp;
};

/* `index` is the .eh_frame_hdr of the module that holds the instruction, or NULL. */
struct frame_rule frame_rule_find(const void *index, uintptr_t instruction);

#endif
