/* Allocation that ends the process when memory runs out, and scope-based cleanup.
 *
 * lib/base is the plumbing that the core and the lanes share, and all of it follows these rules. A
 * struct starts zeroed, and its free function accepts it so. An AUTO_ variable is freed when it
 * goes out of scope. A function that can fail gives false or NULL and fills in a struct error,
 * whose message names the file and line; it never prints. Readers take a limit, and stay within it.
 */
#ifndef LIB_BASE_ALLOC_H
#define LIB_BASE_ALLOC_H

#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define PRINTF_LIKE(n) __attribute__((format(printf, n, (n) + 1)))
#define NEVER_NULL __attribute__((returns_nonnull))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* libiberty, linked for its demangler, defines the same names. */
#define xmalloc base_xmalloc
#define xcalloc base_xcalloc
#define xstrdup base_xstrdup
#define xstrndup base_xstrndup
#define xasprintf base_xasprintf
#define xvasprintf base_xvasprintf

void *xmalloc(size_t size) NEVER_NULL;
void *xcalloc(size_t count, size_t size) NEVER_NULL;
void *xreallocarray(void *block, size_t count, size_t size) NEVER_NULL;
char *xstrdup(const char *text); /* NULL gives NULL */
char *xstrndup(const char *text, size_t length) NEVER_NULL;
char *xasprintf(const char *format, ...) PRINTF_LIKE(1) NEVER_NULL;
char *xvasprintf(const char *format, va_list args) __attribute__((format(printf, 1, 0))) NEVER_NULL;

/* Makes room for item number `count`, zeroed. The capacity is implied by the count, so the array
 * must only ever have been grown by this function. */
void *array_grow(void *items, size_t count, size_t size) NEVER_NULL;

/* Appends a zeroed item and gives its address. */
#define ARRAY_ADD(items, count) \
	((items) = array_grow((items), (count), sizeof *(items)), &(items)[(count)++])

static inline void cleanup_free(void *variable)
{
	free(*(void **)variable);
}

static inline void cleanup_close(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

static inline void cleanup_fclose(FILE **file)
{
	if (*file)
		fclose(*file);
}

/* Calls function(&variable) when the variable goes out of scope. */
#define CLEANUP(function) __attribute__((cleanup(function)))
#define AUTO_FREE CLEANUP(cleanup_free)
#define AUTO_CLOSE CLEANUP(cleanup_close)
#define AUTO_FCLOSE CLEANUP(cleanup_fclose)

/* Takes a pointer out of a variable, so that its cleanup does nothing. */
#define STEAL(variable) \
	__extension__({ \
		__typeof__(variable) stolen_ = (variable); \
		(variable) = NULL; \
		stolen_; \
	})

#endif
