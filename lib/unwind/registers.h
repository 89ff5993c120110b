/* All that the unwinder knows of a CPU. Registers go by their DWARF numbers. */
#ifndef LIB_UNWIND_REGISTERS_H
#define LIB_UNWIND_REGISTERS_H

#include <stdint.h>
#include <ucontext.h>

#define REGISTER_BIT(number) (UINT64_C(1) << (number))

#if defined(__x86_64__)

enum { REGISTER_FP = 6, REGISTER_SP = 7, REGISTER_PC = 16, REGISTER_COUNT };
#define REGISTERS_SAMPLED UINT64_C(0xff01ff)
#define CODE_ADDRESS_MASK UINT64_MAX

static inline void registers_from_sample(uint64_t *registers, const uint64_t *sampled)
{
	static const uint8_t places[] = {
		0, 3, 2, 1, 4, 5, 6, 7, 9, 10, 11, 12, 13, 14, 15, 16, 8
	};
	for (int i = 0; i < REGISTER_COUNT; i++)
		registers[i] = sampled[places[i]];
}

static inline void registers_from_context(uint64_t *registers, const ucontext_t *context)
{
	static const uint8_t places[] = { REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
					  REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
					  REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP };
	for (int i = 0; i < REGISTER_COUNT; i++)
		registers[i] = context->uc_mcontext.gregs[places[i]];
}

#elif defined(__aarch64__)

#define HAVE_LINK_REGISTER 1
enum { REGISTER_FP = 29, REGISTER_LINK, REGISTER_SP, REGISTER_PC, REGISTER_COUNT };
#define REGISTERS_SAMPLED ((UINT64_C(1) << REGISTER_COUNT) - 1)
/* A return address may carry a signature in its top bits. */
#define CODE_ADDRESS_MASK ((UINT64_C(1) << 48) - 1)

static inline void registers_from_sample(uint64_t *registers, const uint64_t *sampled)
{
	for (int i = 0; i < REGISTER_COUNT; i++)
		registers[i] = sampled[i];
}

static inline void registers_from_context(uint64_t *registers, const ucontext_t *context)
{
	for (int i = 0; i < REGISTER_SP; i++)
		registers[i] = context->uc_mcontext.regs[i];
	registers[REGISTER_SP] = context->uc_mcontext.sp;
	registers[REGISTER_PC] = context->uc_mcontext.pc;
}

#else
#error "Only x86-64 and aarch64 can be unwound. Configure without the lanes that sample."
#endif

#endif
