/* Runs code on eight pages of its own, reached by every kind of jump (x86-64). Three more pages run
 * only before the region, and the region's jumps to them are not taken. argv[1] is the number of
 * turns in the region. */
#include <profrun/mark.h>
#include <stdlib.h>

#define PAGE(label) ".balign 4096\n" label ":\n"

void hop(long strays);

/* Valgrind turns a jump on "equal" and one on "not equal" into different kinds of exit. */
/* clang-format off */
__asm__(".text\n"
	PAGE("stray_behind") "ret\n"
	PAGE("behind") "test %rdi, %rdi\n jne 1f\n 1: jmp last\n"
	PAGE("callee") "ret\n"
	PAGE("hop") "cmp $1, %rdi\n je stray_behind\n cmp $2, %rdi\n je stray_ahead\n"
		    "test $4, %rdi\n jne stray_unequal\n test %rdi, %rdi\n je equal\n ud2\n"
	PAGE("stray_ahead") "ret\n"
	PAGE("stray_unequal") "ret\n"
	PAGE("equal") "cmp $9, %rdi\n jne unequal\n ud2\n"
	PAGE("unequal") "lea callee(%rip), %rax\n jmp call_at_end\n .org unequal + 4094\n"
			"call_at_end: call *%rax\n"
	PAGE("returned") "lea computed(%rip), %rax\n jmp *%rax\n"
	PAGE("computed") "test %rdi, %rdi\n je behind\n ud2\n"
	PAGE("last") "ret\n"
	".balign 4096\n");
/* clang-format on */

int main(int argc, char **argv)
{
	long turns = argc > 1 ? atol(argv[1]) : 1;
	hop(1);
	hop(2);
	hop(4);
	hop(0);
	PROFRUN_REGION_BEGIN("hops");
	for (long i = 0; i < turns; i++)
		hop(0);
	PROFRUN_REGION_END("hops");
	return 0;
}
