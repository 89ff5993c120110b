/* The calls to the allocator and the loader that heaptrack would get wrong. */
#include <dlfcn.h>
#include <stdatomic.h>

#include "plugins/heaptrack/preload/shim.h"

/* dlopen finds the RUNPATH to search by its return address, so a call must be passed on by a jump,
 * whatever the flags of this build. */
#if defined(__has_attribute) && __has_attribute(musttail)
#define JUMP __attribute__((musttail)) return
#else
#pragma GCC optimize("O2", "optimize-sibling-calls")
#define JUMP return
#endif

static void check_recording(void)
{
	if (heaptrack_has_stopped)
		note(NOTE_AFTER_STOP);
	heaptrack_has_stopped = false;
}

/* heaptrack takes the loader's lock while it holds its own. A thread that has the loader's must
 * therefore go around heaptrack, unless it is the only one. */
static INJECT_THREAD_LOCAL bool holds_loader_lock;

WRAP(int, dl_iterate_phdr, (void *callback, void *argument))
{
	bool held = holds_loader_lock;
	holds_loader_lock = true;
	int result = NEXT(dl_iterate_phdr)(callback, argument);
	holds_loader_lock = held;
	return result;
}

static bool might_deadlock(void)
{
	static atomic_bool has_noted;
	if (!holds_loader_lock || !has_other_threads())
		return false;
	if (!atomic_exchange(&has_noted, true))
		note(NOTE_LOADER_LOCK);
	return true;
}

#define SAFE_NEXT(name) (might_deadlock() ? PAST_HEAPTRACK(name) : NEXT(name))

WRAP(void, free, (void *block))
{
	if (!wrap_is_finding) /* dlsym frees its last error */
		SAFE_NEXT(free)(block);
}

WRAP(int, posix_memalign, (void **block, size_t alignment, size_t size))
{
	JUMP SAFE_NEXT(posix_memalign)(block, alignment, size);
}

WRAP(void *, aligned_alloc, (size_t alignment, size_t size))
{
	JUMP SAFE_NEXT(aligned_alloc)(alignment, size);
}

WRAP(void *, valloc, (size_t size))
{
	JUMP SAFE_NEXT(valloc)(size);
}

WRAP(void *, malloc, (size_t size))
{
	check_recording();
	/* The loader allocates once it has mapped a library, and before any of that library's code
	 * runs. Other callers include heaptrack, which may hold its lock. */
	if (is_in_loader(__builtin_return_address(0)))
		notice_new_modules();
	JUMP SAFE_NEXT(malloc)(size);
}

WRAP(void *, calloc, (size_t count, size_t size))
{
	if (wrap_is_finding)
		return NULL; /* dlsym does without */
	check_recording();
	JUMP SAFE_NEXT(calloc)(count, size);
}

/* heaptrack reports the old block after the call, when another thread may have been given it. It
 * also misses the block that a size of 0 frees. */
WRAP(void *, realloc, (void *block, size_t size))
{
	check_recording();
	if (!block || might_deadlock())
		JUMP SAFE_NEXT(realloc)(block, size);
	heaptrack_free(block);
	void *moved = PAST_HEAPTRACK(realloc)(block, size);
	int saved = errno;
	if (moved)
		heaptrack_malloc(moved, size);
	else if (size)
		note(NOTE_FAILED_REALLOC);
	errno = saved;
	return moved;
}

WRAP(void *, memalign, (size_t alignment, size_t size))
{
	void *block = PAST_HEAPTRACK(memalign)(alignment, size);
	if (block && !might_deadlock())
		heaptrack_malloc(block, size);
	return block;
}

WRAP(void *, pvalloc, (size_t size))
{
	void *block = PAST_HEAPTRACK(pvalloc)(size);
	if (block && !might_deadlock())
		heaptrack_malloc(block, size);
	return block;
}

/* jemalloc, tcmalloc and mimalloc define operator new, and do not call malloc from it. */
static atomic_bool new_is_unseen;

#define WRAP_NEW(name, parameters, arguments) \
	WRAP(void *, name, parameters) \
	{ \
		if (new_is_unseen && !is_in_heaptrack(__builtin_return_address(0)) && \
		    atomic_exchange(&new_is_unseen, false)) \
			note(NOTE_OWN_NEW); \
		JUMP NEXT(name) arguments; \
	}

/* Each of new and new[] is plain, aligned, nothrow, or both. */
#define WRAP_NEWS(stem) \
	WRAP_NEW(stem, (size_t size), (size)) \
	WRAP_NEW(stem##St11align_val_t, (size_t size, size_t alignment), (size, alignment)) \
	WRAP_NEW(stem##RKSt9nothrow_t, (size_t size, void *tag), (size, tag)) \
	WRAP_NEW(stem##St11align_val_tRKSt9nothrow_t, (size_t size, size_t alignment, void *tag), \
		 (size, alignment, tag))

#if SIZE_MAX > UINT32_MAX
#define PLAIN_NEW "_Znwm"
WRAP_NEWS(_Znwm)
WRAP_NEWS(_Znam)
#else
#define PLAIN_NEW "_Znwj"
WRAP_NEWS(_Znwj)
WRAP_NEWS(_Znaj)
#endif

void watch_operator_new(void)
{
	void *real_new, *real_malloc;
	Dl_info of_new, of_malloc;
	profrun_find_past_heaptrack(PLAIN_NEW, &real_new);
	profrun_find_past_heaptrack("malloc", &real_malloc);
	new_is_unseen = dladdr(real_new, &of_new) && dladdr(real_malloc, &of_malloc) &&
			of_new.dli_fbase == of_malloc.dli_fbase;
}

/* Through heaptrack's dlopen, the search would use heaptrack's RUNPATH, and RTLD_DEEPBIND be
 * dropped. */
WRAP(void *, dlopen, (const char *name, int flags))
{
#ifdef RTLD_DEEPBIND
	if (name && flags & RTLD_DEEPBIND)
		note(NOTE_PRIVATE_BINDING);
#endif
	JUMP PAST_HEAPTRACK(dlopen)(name, flags);
}

WRAP(void *, dlmopen, (long namespace, const char *name, int flags))
{
	if (namespace)
		note(NOTE_PRIVATE_BINDING);
	JUMP NEXT(dlmopen)(namespace, name, flags);
}
