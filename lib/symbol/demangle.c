#include "lib/base/text.h"
#include "lib/symbol/symbol.h"

#ifdef LIBIBERTY_HEADER
#define HAVE_DECL_BASENAME 1 /* or libiberty.h declares its own */
#include LIBIBERTY_HEADER
#endif

static bool is_mangled(const char *name)
{
	return str_starts(name, "_Z") || str_starts(name, "_R");
}

#ifdef LIBIBERTY_HEADER
char *symbol_demangle(const char *name)
{
	return is_mangled(name) ? cplus_demangle(name, DMGL_AUTO | DMGL_ANSI) : NULL;
}

bool symbol_lacks_demangler(const char *name)
{
	return false;
}
#else
char *symbol_demangle(const char *name)
{
	return NULL;
}

bool symbol_lacks_demangler(const char *name)
{
	return is_mangled(name);
}
#endif
