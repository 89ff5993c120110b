/* How to get from a frame to its caller at one address. libdw works that out from the unwind table
 * once; following the rule then takes a few loads. */
#ifndef LIB_UNWIND_RULE_H
#define LIB_UNWIND_RULE_H

#include "lib/unwind/expression.h"

enum { RULE_BASE_CFA = REGISTER_COUNT };

/* A register plus an offset, or else an expression. */
struct formula {
	uint8_t target; /* the register that it restores */
	uint8_t base; /* a register, or RULE_BASE_CFA */
	bool is_address; /* the value is stored there */
	uint32_t operation_count;
	uint64_t offset;
	Dwarf_Op *operations;
};

struct rule {
	bool is_root, is_signal_frame;
	uint8_t return_register, count;
	uint64_t needed, restored; /* sets of registers, as bits */
	struct formula cfa, restores[];
};

/* NULL if the table, which may be NULL, does not cover the address. */
struct rule *rule_compile(Dwarf_CFI *table, uint64_t address);
struct rule *rule_new_root(void);
/* For a frame that holds every register, in order, that far above its stack pointer. */
struct rule *rule_new_signal_frame(uint64_t saved_at);
void rule_free(struct rule *rule);

/* Turns `registers` into the caller's. False if the snapshot lacks what that needs. */
bool rule_follow(const struct rule *rule, const struct snapshot *snapshot, uint64_t *registers);

#endif
