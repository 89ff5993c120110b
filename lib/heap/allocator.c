#include "lib/heap/allocator.h"

#include <string.h>

#include "lib/base/text.h"

bool heap_is_allocator(const char *function)
{
	static const char *const names[] = {
		"malloc",	  "calloc",	  "realloc",
		"reallocarray",	  "memalign",	  "posix_memalign",
		"aligned_alloc",  "valloc",	  "pvalloc",
		"profrun_mark",	  "__rust_alloc", "__rust_alloc_zeroed",
		"__rust_realloc", "__rdl_alloc",  "__rdl_alloc_zeroed",
		"__rdl_realloc"
	};
	static const char *const prefixes[] = { "operator new",
						"alloc::alloc::", "<alloc::alloc::Global ",
						"<dhat::Alloc " };
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (strcmp(function, names[i]) == 0)
			return true;
	for (size_t i = 0; i < COUNT_OF(prefixes); i++)
		if (str_starts(function, prefixes[i]))
			return true;
	return false;
}
