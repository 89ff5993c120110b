/* Shared by the awkward workloads. Every allocation that counts towards a
 * right answer is made under a function whose name starts with "site_". */
#ifndef AWKWARD_H
#define AWKWARD_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A function that keeps its own frame and name in a stack trace. */
#define SITE __attribute__((noinline))

/* Exit status 99 means the workload saw its own behaviour change. */
#define CHECK(cond) \
	do { \
		if (!(cond)) { \
			fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #cond); \
			_exit(99); \
		} \
	} while (0)

/* Stops the compiler from removing an allocation that looks unused. */
#define KEEP(ptr) __asm__ volatile("" : : "r"(ptr) : "memory")

/* Allocates and frees `count` blocks of `size` bytes in the calling frame. */
#define CHURN(count, size) \
	for (int i_ = 0; i_ < (count); i_++) { \
		void *block_ = malloc(size); \
		CHECK(block_ != NULL); \
		KEEP(block_); \
		free(block_); \
	}

#endif
