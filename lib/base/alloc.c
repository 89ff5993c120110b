#include "lib/base/alloc.h"

#include <string.h>

static void *checked(void *block)
{
	if (!block) {
		fputs("profrun: out of memory\n", stderr);
		_exit(1);
	}
	return block;
}

void *xmalloc(size_t size)
{
	return checked(malloc(size ? size : 1));
}

void *xcalloc(size_t count, size_t size)
{
	return checked(calloc(count ? count : 1, size ? size : 1));
}

void *xreallocarray(void *block, size_t count, size_t size)
{
	return checked(reallocarray(block, count ? count : 1, size ? size : 1));
}

char *xstrdup(const char *text)
{
	return text ? checked(strdup(text)) : NULL;
}

char *xstrndup(const char *text, size_t length)
{
	return checked(strndup(text, length));
}

char *xvasprintf(const char *format, va_list args)
{
	char *text;
	return checked(vasprintf(&text, format, args) < 0 ? NULL : text);
}

char *xasprintf(const char *format, ...)
{
	va_list args;
	va_start(args, format);
	char *text = xvasprintf(format, args);
	va_end(args);
	return text;
}

void *array_grow(void *items, size_t count, size_t size)
{
	if ((count & (count - 1)) == 0)
		items = xreallocarray(items, count ? 2 * count : 1, size);
	memset((char *)items + count * size, 0, size);
	return items;
}
