/* Prints the file offset of a call that is inlined two deep, and of two in one static function.
 * Tests find each call's line by its comment. It is valid C++ too. */
#include <link.h>
#include <stdint.h>
#include <stdio.h>

#define INLINED static inline __attribute__((always_inline))

static int print_offset(struct dl_phdr_info *module, size_t size, void *address)
{
	for (int i = 0; i < module->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
		uintptr_t within = (uintptr_t)address - module->dlpi_addr - segment->p_vaddr;
		if (segment->p_type == PT_LOAD && within < segment->p_filesz)
			return printf("%lu\n", (unsigned long)(within + segment->p_offset));
	}
	return 0;
}

__attribute__((noinline)) static void print_caller(void)
{
	dl_iterate_phdr(print_offset, (char *)__builtin_return_address(0) - 1);
}

#ifdef __cplusplus
namespace shop
{
#endif

INLINED void inner(void)
{
	print_caller(); /* in inner */
}

INLINED void middle(void)
{
	inner(); /* in middle */
}

__attribute__((noinline)) void outer(void);
void outer(void)
{
	middle(); /* in outer */
	fflush(stdout);
}

__attribute__((noinline)) static void hidden(void)
{
	print_caller();
	print_caller();
	fflush(stdout);
}

#ifdef __cplusplus
}
using namespace shop;
#endif

int main(void)
{
	outer();
	hidden();
	return 0;
}
