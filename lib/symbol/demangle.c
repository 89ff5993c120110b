#include "lib/base/text.h"
#include "lib/symbol/symbol.h"

#ifdef HAVE_LIBIBERTY
#define HAVE_DECL_BASENAME 1 /* or libiberty.h declares its own */
#include <libiberty/demangle.h>
#endif

char *symbol_demangle(const char *name)
{
#ifdef HAVE_LIBIBERTY
	if (str_starts(name, "_Z") || str_starts(name, "_R"))
		return cplus_demangle(name, DMGL_AUTO | DMGL_ANSI);
#endif
	return NULL;
}
