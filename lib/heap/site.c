#include "lib/heap/site.h"

#include <ctype.h>
#include <string.h>

#include "lib/base/file.h"
#include "lib/heap/allocator.h"

/* `words` has a space before and after each word. */
static bool is_among(const char *words, const char *start, size_t length)
{
	for (const char *at = words; length && at[1]; at = strchr(at + 1, ' '))
		if (strncmp(at + 1, start, length) == 0 && at[1 + length] == ' ')
			return true;
	return false;
}

static bool starts_with_any(const char *text, const char *const *prefixes)
{
	while (*prefixes && !str_starts(text, *prefixes))
		prefixes++;
	return *prefixes != NULL;
}

static bool is_runtime_module(const char *path)
{
	static const char *const names[] = {
		"libc.so",     "libc.musl",  "libc-2.",	   "ld-linux", "ld-musl",     "ld-2.",
		"libpthread",  "libdl.so",   "libdl-2.",   "libnss_",  "libresolv",   "libgcc_s.",
		"libstdc++.",  "libc++.",    "libc++abi.", "libstd-",  "libjemalloc", "libtcmalloc",
		"libmimalloc", "vgpreload_", NULL
	};
	return starts_with_any(path_base(path), names);
}

/* Valgrind gives a frame's file or its module, never both. Debian builds each folder of glibc from
 * within it, which gives "libio/./libio/genops.c". Others leave "glibc-2.39" in the path. */
static bool is_libc_file(const char *path)
{
	static const char folders[] =
		" argp assert csu debug dirent dlfcn elf gmon grp iconv inet intl io libio locale "
		"login malloc misc nptl nscd nss posix pwd resolv rt setjmp shadow signal "
		"stdio-common stdlib string sysvipc time wcsmbs ";
	const char *folder = path + (str_starts(path, "./") ? 2 : 0);
	size_t length = strcspn(folder, "/");
	return (is_among(folders, folder, length) &&
		(str_starts(folder + length, "/./") || str_starts(folder + length, "/../"))) ||
	       strstr(path, "/glibc-2.");
}

bool heap_is_standard_library_file(const char *path)
{
	static const char *const rust[] = { "/rustc/",
					    "/rust/deps/",
					    "/usr/src/rustc-",
					    "library/alloc/src/",
					    "library/core/src/",
					    "library/std/src/",
					    NULL };
	/* The first two are the inline wrappers of libc's own headers. */
	return (str_starts(path, "/usr/include/") && strstr(path, "/bits/")) ||
	       str_equal(path, "/usr/include/stdlib.h") || strstr(path, "/include/c++/") ||
	       strstr(path, "/include/g++-v") || strstr(path, "/libstdc++-v3/") ||
	       starts_with_any(path, rust) || strstr(path, "/rustlib/src/rust/") ||
	       strstr(path, "/hashbrown-");
}

/* For a frame that tells nothing but its name, as in a file that valgrind wrote by its defaults. */
static bool is_libc_helper(const char *function)
{
	static const char names[] =
		" strdup strndup wcsdup asprintf vasprintf getline getdelim realpath getcwd "
		"canonicalize_file_name get_current_dir_name fopen fopen64 fdopen freopen popen "
		"tmpfile fmemopen open_memstream opendir fdopendir scandir scandir64 glob glob64 "
		"printf fprintf vprintf vfprintf puts fputs putchar putc fputc fwrite fread fgets "
		"getc fgetc getchar scanf fscanf qsort qsort_r setenv putenv setlocale newlocale "
		"iconv_open regcomp regexec tsearch getaddrinfo dlopen pthread_create "
		"allocate_stack allocate_dtv call_init ";
	return is_among(names, function, strlen(function)) || str_starts(function, "_IO_") ||
	       str_starts(function, "_dl_") || str_starts(function, "_nl_") ||
	       str_starts(function, "__");
}

/* A template's name starts with its return type: "std::vector<int> make<int>(int)". */
static const char *skip_return_type(const char *name)
{
	const char *start = name;
	int depth = 0;
	for (const char *at = name; *at; at++) {
		if (depth == 0 &&
		    (str_starts(at, "operator") || (*at == '(' && at != start && at[-1] != ':')))
			break;
		at += str_starts(at, "-> ") ? 2 : 0;
		depth += (*at == '<' || *at == '(') - (*at == '>' || *at == ')');
		if (depth == 0 && *at == ' ')
			start = at + 1;
	}
	return start;
}

/* `core` and `alloc` are also usual names for a namespace in C++, so the module is checked too. */
static bool is_rust_library_path(const char *path)
{
	static const char modules[] =
		" alloc array borrow boxed cell clone collections convert ffi fmt hash iter mem "
		"num ops option panic panicking ptr raw_vec rc result slice str string sync vec ";
	if (str_starts(path, "std::") || str_starts(path, "hashbrown::"))
		return true;
	if (!str_starts(path, "core::") && !str_starts(path, "alloc::"))
		return false;
	const char *module = strstr(path, "::") + 2;
	size_t length = strcspn(module, ":");
	return module[length] && is_among(modules, module, length);
}

/* In "<TYPE as TRAIT>::method" the type decides, unless it is built in or a parameter. */
static bool is_rust_library_method(const char *name)
{
	const char *type = name + strspn(name, "<&*[(");
	while (str_starts(type, "mut ") || str_starts(type, "dyn ") || str_starts(type, "const "))
		type = strchr(type, ' ') + 1;
	const char *end = type;
	while (isalnum((unsigned char)*end) || *end == '_')
		end++;
	const char *trait = strstr(end, " as ");
	if (*end == ':')
		return is_rust_library_path(type);
	return !trait || is_rust_library_path(trait + strlen(" as "));
}

static bool is_runtime_function(const char *name)
{
	static const char *const prefixes[] = { "__gnu_cxx::", "__cxxabiv1::", "__cxa_", "__libc_",
						"__rust",      "__rdl_",       "std::",	 NULL };
	if (heap_is_allocator(name) || str_equal(name, "_start") || str_equal(name, "(below main)"))
		return true;
	if (name[0] == '<')
		return is_rust_library_method(name);
	name = skip_return_type(name);
	return is_rust_library_path(name) || starts_with_any(name, prefixes);
}

bool heap_is_runtime_frame(const struct profrun_frame *frame)
{
	const char *name = frame->function ? frame->function : "", *file = frame->file;
	/* Valgrind reads on past the end of some stacks, and gives what it finds as bare addresses.
	 */
	if (!frame->module && !file && str_starts(name, "0x"))
		return true;
	if (frame->module && is_runtime_module(frame->module))
		return true;
	if (!frame->module &&
	    (file && strchr(file, '/') ? is_libc_file(file) : is_libc_helper(name)))
		return true;
	/* A name from debug information may lack its namespace, so the file tells. A C++ symbol has
	 * its whole name and parameters, and may have the file of what was inlined into it. */
	bool is_symbol = !(frame->flags & PROFRUN_INLINED) && name[0] != '<' &&
			 (str_ends(name, ")") || str_ends(name, ") const")) &&
			 !str_ends(name, "operator()");
	return (file && !is_symbol && heap_is_standard_library_file(file)) ||
	       is_runtime_function(name);
}

size_t heap_site_index(const struct profrun_frame *stack, size_t depth)
{
	for (size_t i = 0; i < depth; i++)
		if (!heap_is_runtime_frame(&stack[i]))
			return i;
	return 0;
}

bool heap_column_has_sites(const char *column)
{
	static const char names[] = " allocations allocated_bytes peak_bytes leaked_bytes "
				    "lost_bytes temporary_allocations copies copied_bytes "
				    "resident_bytes mapped_bytes ";
	return is_among(names, column, strlen(column));
}
