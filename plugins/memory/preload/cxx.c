/* C++'s new and delete.
 *
 * The standard library's call malloc, but jemalloc's and mimalloc's do not, so they need hooks. All
 * of those are malloc and free in effect, and the hooks go there directly. Once the program or
 * another library has replaced any of them, the hooks only forward, and the malloc beneath counts.
 */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "plugins/memory/preload/hooks.h"
#include "plugins/memory/preload/module.h"

/* The extra arguments, which are a size, an alignment or a reference, all travel as words. */
typedef void *new_function(size_t size, size_t second, size_t third);
typedef void delete_function(void *block, size_t second, size_t third);

#define NEW_OPERATORS(X) \
	X(_Znwm, false) \
	X(_Znam, false) \
	X(_ZnwmRKSt9nothrow_t, false) \
	X(_ZnamRKSt9nothrow_t, false) \
	X(_ZnwmSt11align_val_t, true) \
	X(_ZnamSt11align_val_t, true) \
	X(_ZnwmSt11align_val_tRKSt9nothrow_t, true) \
	X(_ZnamSt11align_val_tRKSt9nothrow_t, true)

#define DELETE_OPERATORS(X) \
	X(_ZdlPv) \
	X(_ZdaPv) \
	X(_ZdlPvm) \
	X(_ZdaPvm) \
	X(_ZdlPvRKSt9nothrow_t) \
	X(_ZdaPvRKSt9nothrow_t) \
	X(_ZdlPvSt11align_val_t) \
	X(_ZdaPvSt11align_val_t) \
	X(_ZdlPvmSt11align_val_t) \
	X(_ZdaPvmSt11align_val_t) \
	X(_ZdlPvSt11align_val_tRKSt9nothrow_t) \
	X(_ZdaPvSt11align_val_tRKSt9nothrow_t)

#define AS_NUMBER(name, ...) OPERATOR##name,
#define AS_TEXT(name, ...) #name,

enum operator_number { NEW_OPERATORS(AS_NUMBER) DELETE_OPERATORS(AS_NUMBER) OPERATOR_COUNT };
static const char *const operator_names[] = { NEW_OPERATORS(AS_TEXT) DELETE_OPERATORS(AS_TEXT) };

static void *next_operators[OPERATOR_COUNT];
static _Atomic enum { UNDECIDED, DIRECT, FORWARDING } mode;

static bool is_plain_operator(const void *function)
{
	const struct link_map *map = module_map_at((uintptr_t)function);
	return !map || next_is_in_allocator(function) || strstr(map->l_name, "libstdc++.so") ||
	       strstr(map->l_name, "libc++.so") || strstr(map->l_name, "libc++abi.so");
}

/* Also a constructor, since dlsym could later wait for a thread that is inside dlopen. */
__attribute__((constructor)) static void decide_mode(void)
{
	if (mode != UNDECIDED)
		return;
	session_start();
	int saved = errno;
	struct writer *before = writer_call_out();
	bool direct = session.shared &&
		      !(ring_link.image_flags & (IMAGE_SANITIZED | IMAGE_OWN_ALLOCATOR));
	for (size_t i = 0; i < OPERATOR_COUNT; i++) {
		next_operators[i] = i && !next_operators[0] ? NULL : next_symbol(operator_names[i]);
		direct = direct && !next_is_replaced(operator_names[i]) &&
			 is_plain_operator(next_operators[i]);
	}
	mode = direct ? DIRECT : FORWARDING;
	writer_set_current(before);
	errno = saved;
}

/* A C program may have loaded C++ privately, where only that library's own scope has it. */
static void *find_real(enum operator_number number, uintptr_t call_site)
{
	if (next_operators[number])
		return next_operators[number];
	const struct link_map *caller = module_map_at(call_site);
	const char *const scopes[] = { caller ? caller->l_name : "", "libstdc++.so.6",
				       "libc++.so.1" };
	void *real = NULL;
	for (size_t i = 0; i < sizeof scopes / sizeof *scopes && !real; i++) {
		void *library = scopes[i][0] ? dlopen(scopes[i], RTLD_LAZY | RTLD_NOLOAD) : NULL;
		if (library) {
			real = dlsym(library, operator_names[number]);
			dlclose(library);
		}
	}
	return real;
}

static bool should_forward(enum operator_number number)
{
	decide_mode();
	return mode == FORWARDING && next_operators[number];
}

/* Only the real operator can call the new-handler and throw. */
static void *new_after_failure(enum operator_number number, struct caller caller, size_t size,
			       size_t second, size_t third)
{
	new_function *real = (new_function *)find_real(number, caller.return_address);
	if (!real)
		abort();
	void *block = real(size, second, third);
	if (next_is_in_allocator((const void *)real))
		hooks_adopt(caller, block, size);
	return block;
}

HOT_INLINE void *allocate(size_t size, size_t alignment)
{
	size += !size;
	return alignment ? next.memalign(alignment, size) : next.malloc(size);
}

#define DEFINE_NEW(name, aligned) \
	new_function name; \
	INJECT_EXPORT void *name(size_t size, size_t second, size_t third) \
	{ \
		if (UNLIKELY(mode != DIRECT) && should_forward(OPERATOR##name)) \
			return ((new_function *)next_operators[OPERATOR##name])(size, second, \
										third); \
		void *block = TRACE_ALLOCATION(size, allocate(size, aligned ? second : 0), \
					       allocate(size, aligned ? second : 0)); \
		if (UNLIKELY(!block)) \
			block = new_after_failure(OPERATOR##name, CALLER, size, second, third); \
		atomic_signal_fence(memory_order_seq_cst); /* no tail call: CALLER is in use */ \
		return block; \
	}

#define DEFINE_DELETE(name) \
	delete_function name; \
	INJECT_EXPORT void name(void *block, size_t second, size_t third) \
	{ \
		if (UNLIKELY(mode != DIRECT) && should_forward(OPERATOR##name)) \
			((delete_function *)next_operators[OPERATOR##name])(block, second, third); \
		else \
			hooks_free(CALLER, block); \
	}

NEW_OPERATORS(DEFINE_NEW)
DELETE_OPERATORS(DEFINE_DELETE)
