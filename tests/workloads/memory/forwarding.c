/* A library that wraps calloc, or with -DWRAP_MALLOC malloc, and passes each call on to libc. */
#include <stddef.h>

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);

#ifdef WRAP_MALLOC
void *malloc(size_t size)
{
	return __libc_malloc(size);
}
#else
void *calloc(size_t count, size_t size)
{
	return __libc_calloc(count, size);
}
#endif
