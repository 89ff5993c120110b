#include "lib/inject/unwind.h"

#define UNW_LOCAL_ONLY
#include <dlfcn.h>
#include <libunwind.h>
#include <stdatomic.h>
#include <string.h>
#include <ucontext.h>

#include "lib/inject/imports.h"
#include "lib/inject/inject.h"

/* libunwind's names are macros for symbols that depend on the architecture. */
#define QUOTE(name) #name
#define FIND(library, name) ((__typeof__(name) *)dlsym(library, QUOTE(name)))

static struct {
	__typeof__(unw_init_local2) *init;
	__typeof__(unw_step) *step;
	__typeof__(unw_get_reg) *get_reg;
	__typeof__(unw_backtrace) *backtrace;
	__typeof__(unw_flush_cache) *flush_cache;
	__typeof__(unw_set_caching_policy) *set_caching_policy;
#ifdef __x86_64__
	__typeof__(unw_tdep_getcontext) *get_context;
#endif
	unw_addr_space_t space;
} libunwind;

static atomic_bool loaded, cache_is_stale;

/* Pages that the backtrace in progress has found readable. */
enum { PAGE_SHIFT = 12, KNOWN_PAGES = 8 };
static INJECT_THREAD_LOCAL uintptr_t known_pages[KNOWN_PAGES];

/* libunwind's own test writes the memory to a pipe, which it keeps: once the program has closed
 * those descriptors, it would read, write and close the program's files. */
static int access_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int writing,
			 void *argument)
{
	uintptr_t page = address >> PAGE_SHIFT, *known = &known_pages[page % KNOWN_PAGES];
	bool straddles = (address + sizeof *value - 1) >> PAGE_SHIFT != page;
	if (writing) { /* to the registers in its own copy of the context */
		memcpy((void *)address, value, sizeof *value);
		return 0;
	}
	if (!page || ((*known != page || straddles) && !inject_is_readable(address)))
		return -UNW_EINVAL;
	*known = page;
	memcpy(value, (const void *)address, sizeof *value);
	return 0;
}

/* As wide as the result of read, or -1 would arrive as a large count. */
static long refuse(void)
{
	errno = EPERM;
	return -1;
}

static bool deny_descriptors(void *library)
{
	static const char *const calls[] = { "pipe", "pipe2", "read", "write", "msync" };
	for (size_t i = 0; i < sizeof calls / sizeof *calls; i++) {
		if (!imports_redirect(library, calls[i], (void (*)(void))refuse))
			return false;
	}
	return true;
}

static bool bind_library(void *library)
{
	unw_addr_space_t *space = FIND(library, unw_local_addr_space);
	__typeof__(unw_get_accessors) *get_accessors = FIND(library, unw_get_accessors);
	libunwind.init = FIND(library, unw_init_local2);
	libunwind.step = FIND(library, unw_step);
	libunwind.get_reg = FIND(library, unw_get_reg);
	libunwind.backtrace = FIND(library, unw_backtrace);
	libunwind.flush_cache = FIND(library, unw_flush_cache);
	libunwind.set_caching_policy = FIND(library, unw_set_caching_policy);
#ifdef __x86_64__
	libunwind.get_context = FIND(library, unw_tdep_getcontext);
	if (!libunwind.get_context)
		return false;
#endif
	if (!space || !get_accessors || !libunwind.init || !libunwind.step || !libunwind.get_reg ||
	    !libunwind.backtrace || !libunwind.flush_cache || !libunwind.set_caching_policy)
		return false;
	libunwind.space = *space;
	get_accessors(*space)->access_mem = access_memory;
	return true;
}

bool unwind_load(void)
{
	int saved = errno;
	void *library = dlopen("libunwind.so.8", RTLD_NOW | RTLD_LOCAL);
	loaded = library && deny_descriptors(library) && bind_library(library);
	if (!loaded)
		dlerror(); /* the program must not find our message */
	errno = saved;
	return loaded;
}

void unwind_take_no_lock(void)
{
	if (loaded)
		libunwind.set_caching_policy(libunwind.space, UNW_CACHE_NONE);
}

static size_t unwind_afresh(uintptr_t *frames, size_t capacity)
{
	unw_context_t context;
#if defined(__x86_64__)
	libunwind.get_context(&context);
#elif defined(__aarch64__)
	(void)unw_getcontext(&context); /* inline assembly */
#else
	getcontext((ucontext_t *)&context);
#endif
	size_t count = 0;
	unw_cursor_t cursor;
	if (libunwind.init(&cursor, &context, 0) != 0)
		return 0;
	while (count < capacity) {
		unw_word_t address;
		if (libunwind.get_reg(&cursor, UNW_REG_IP, &address) != 0 || !address)
			break;
		frames[count++] = address;
		if (libunwind.step(&cursor) <= 0)
			break;
	}
	return count;
}

size_t unwind_here_cached(uintptr_t *frames, size_t capacity)
{
	if (!loaded)
		return 0;
	int saved = errno;
	memset(known_pages, 0, sizeof known_pages);
	int count = cache_is_stale ? (int)unwind_afresh(frames, capacity)
				   : libunwind.backtrace((void **)frames, (int)capacity);
	errno = saved;
	return count > 0 ? (size_t)count : 0;
}

/* Nothing flushes the cache of unw_backtrace. */
void unwind_forget(void)
{
	cache_is_stale = true;
	if (loaded)
		libunwind.flush_cache(libunwind.space, 0, 0);
}
