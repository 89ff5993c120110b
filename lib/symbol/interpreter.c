#include "lib/symbol/interpreter.h"

#include <string.h>

#include "lib/base/file.h"

static const struct {
	const char *program;
	struct interpreter interpreter;
} known[] = {
	{ "python",
	  { "Python",
	    "With Python 3.12 or later, run `python -X perf` under the perf lane, and rank with "
	    "`profrun show RUN --sort total`. With an older one, use `python -m cProfile`." } },
	{ "node",
	  { "JavaScript", "Run `node --perf-basic-prof --interpreted-frames-native-stack` under "
			  "the perf lane." } },
	{ "perl", { "Perl", "Use `perl -d:NYTProf`, from Devel::NYTProf." } },
	{ "php",
	  { "PHP", "Record with Xdebug's profiler, and read its file with `profrun analyze "
		   "callgrind`." } },
	{ "ruby", { "Ruby", "No lane can name those; use a Ruby profiler, such as StackProf." } },
	{ "lua", { "Lua", "No lane can name those; use a profiler built on `debug.sethook`." } },
};

/* As in python3.11, libpython3.12.so.1.0, liblua5.4.so or libperl.so.5.36. */
const struct interpreter *interpreter_find(const char *module)
{
	const char *name = module ? path_base(module) : "";
	name += str_starts(name, "lib") ? strlen("lib") : 0;
	for (size_t i = 0; i < COUNT_OF(known); i++) {
		if (!str_starts(name, known[i].program))
			continue;
		const char *rest = name + strlen(known[i].program);
		rest += strspn(rest, "0123456789.-");
		if (!*rest || str_starts(rest, "so"))
			return &known[i].interpreter;
	}
	return NULL;
}

bool interpreter_named_it(const char *function)
{
	return str_starts(function, "py::") || str_starts(function, "JS:") ||
	       str_starts(function, "LazyCompile:");
}
