/* The words for a call stack that a reader of stored stacks needs as well. */
#ifndef LIB_UNWIND_STACK_H
#define LIB_UNWIND_STACK_H

enum {
	STACK_BYTES_LIMIT = 65528, /* the most that the kernel copies */
	UNWIND_DEPTH_LIMIT = 8192,
};

/* Modules that are no files. */
#define MODULE_KERNEL "[kernel]"
#define MODULE_VDSO "[vdso]"
#define MODULE_JIT "[jit]"
#define MODULE_UNKNOWN "[unknown]"

enum stack_end {
	STACK_ROOT,
	STACK_TOO_DEEP, /* the copy of the stack ended at its limit */
	STACK_UNREADABLE, /* the copy ended at a page that was not in memory */
	STACK_ALTERNATE, /* a signal handler ran on a stack of its own */
	STACK_GO_RUNTIME, /* Go had left the goroutine's stack for one of its own */
	STACK_NO_RULE, /* nothing says how to find the next caller */
	STACK_END_COUNT
};

#endif
