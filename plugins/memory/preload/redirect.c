#include "plugins/memory/preload/redirect.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <malloc.h>
#include <string.h>
#include <sys/mman.h>

#include "lib/inject/imports.h"
#include "plugins/memory/preload/hooks.h"
#include "plugins/memory/preload/module.h"

static uint32_t gnu_hash(const char *name)
{
	uint32_t hash = 5381;
	for (; *name; name++)
		hash = hash * 33 + (uint8_t)*name;
	return hash;
}

struct redefinition {
	Elf64_Sym *symbol;
	const void *address;
};

/* Changes to one module's symbols. They are made together, since each change of protection costs a
 * short process two system calls and two more mappings. */
struct redefinitions {
	const struct module *module;
	struct redefinition each[32];
	size_t count;
};

static void apply(struct redefinitions *changes)
{
	uintptr_t start = UINTPTR_MAX, end = 0;
	const struct redefinition *after = changes->each + changes->count;
	for (const struct redefinition *change = changes->each; change < after; change++) {
		uintptr_t at = (uintptr_t)change->symbol;
		start = at < start ? at : start;
		end = at + sizeof(Elf64_Sym) > end ? at + sizeof(Elf64_Sym) : end;
	}
	changes->count = 0;
	int protection = end ? module_protection(changes->module, start) : 0;
	start &= -(uintptr_t)getpagesize();
	if (!end || mprotect((void *)start, end - start, protection | PROT_WRITE) != 0)
		return;
	for (const struct redefinition *change = changes->each; change < after; change++)
		change->symbol->st_value =
			(uintptr_t)change->address - changes->module->map->l_addr;
	mprotect((void *)start, end - start, protection);
}

/* Whoever looks the name up in the module after `apply` finds `address`, for every version. */
static void redefine(struct redefinitions *changes, const char *name, const void *address)
{
	const struct link_map *map = changes->module->map;
	const struct gnu_hash_table {
		uint32_t bucket_count, first_symbol, filter_words, filter_shift;
		uint64_t filter[];
	} *table = imports_dynamic_table(map, DT_GNU_HASH);
	if (!table)
		return;
	Elf64_Sym *symbols = (Elf64_Sym *)imports_dynamic_table(map, DT_SYMTAB);
	const char *names = imports_dynamic_table(map, DT_STRTAB);
	const uint32_t *buckets = (const uint32_t *)&table->filter[table->filter_words];
	const uint32_t *chain = buckets + table->bucket_count;
	for (uint32_t i = buckets[gnu_hash(name) % table->bucket_count]; i;
	     i = chain[i - table->first_symbol] & 1 ? 0 : i + 1) {
		if (strcmp(names + symbols[i].st_name, name) != 0)
			continue;
		if (changes->count == sizeof changes->each / sizeof *changes->each)
			apply(changes);
		changes->each[changes->count++] = (struct redefinition){ &symbols[i], address };
	}
}

static bool libc_is_redirected;

void redirect_libc(void)
{
	static const char *const names[] = { "malloc",	       "free",	   "calloc",
					     "realloc",	       "memalign", "aligned_alloc",
					     "posix_memalign", "valloc",   "pvalloc" };
	struct module libc;
	/* A library between this one and libc that wraps one of them would call its own hook. */
	for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
		if (!range_holds(session.libc, (uintptr_t)next_symbol(names[i])))
			return;
	}
	if (!module_find(session.libc.start, &libc))
		return;
	struct redefinitions changes = { &libc };
	for (size_t i = 0; i < sizeof names / sizeof *names; i++)
		redefine(&changes, names[i], dlsym(RTLD_DEFAULT, names[i]));
	apply(&changes);
	libc_is_redirected = true;
}

static struct {
	void *(*mallocx)(size_t size, int flags);
	void *(*rallocx)(void *old, size_t size, int flags);
	size_t (*xallocx)(void *block, size_t size, size_t extra, int flags);
	void (*dallocx)(void *block, int flags);
	void (*sdallocx)(void *block, size_t size, int flags);
} jemalloc;

static void *hook_mallocx(size_t size, int flags)
{
	return TRACE_ALLOCATION(size, jemalloc.mallocx(size, flags), jemalloc.mallocx(size, flags));
}

static void *hook_rallocx(void *old, size_t size, int flags)
{
	return hooks_resize(CALLER, old, size, flags, jemalloc.rallocx);
}

static size_t hook_xallocx(void *block, size_t size, size_t extra, int flags)
{
	size_t usable = jemalloc.xallocx(block, size, extra, flags);
	if (usable >= size) {
		hooks_before_free(CALLER, block);
		hooks_adopt(CALLER, block, usable - size < extra ? usable : size + extra);
	}
	return usable;
}

static void hook_dallocx(void *block, int flags)
{
	hooks_before_free(CALLER, block);
	jemalloc.dallocx(block, flags);
}

static void hook_sdallocx(void *block, size_t size, int flags)
{
	hooks_before_free(CALLER, block);
	jemalloc.sdallocx(block, size, flags);
}

static void redirect_everywhere(const char *name, void *real, void (*hook)(void))
{
	struct module owner;
	if (!module_find((uintptr_t)real, &owner))
		return;
	struct redefinitions changes = { &owner };
	redefine(&changes, name, (const void *)hook);
	apply(&changes);
	for (struct link_map *map = _r_debug.r_map; map; map = map->l_next) {
		if (map != owner.map && !imports_redirect(map, name, hook))
			session_count(TRACER_HIDDEN_HEAPS);
	}
}

/* Gives the real function. */
static void *redirect_allocators(const char *name, void (*hook)(void))
{
	void *real = next_symbol(name);
	if (!range_holds(session.allocator, (uintptr_t)real))
		return NULL;
	redirect_everywhere(name, real, hook);
	return real;
}

#define REDIRECT(name) \
	(jemalloc.name = (__typeof__(jemalloc.name))redirect_allocators( \
		 #name, (void (*)(void))hook_##name))

/* NULL unless another allocator has replaced libc's. One that only wraps it has no such name. */
static struct mallinfo (*libc_mallinfo)(void);

void redirect_other_allocator(void)
{
	REDIRECT(mallocx);
	REDIRECT(rallocx);
	REDIRECT(xallocx);
	REDIRECT(dallocx);
	REDIRECT(sdallocx);
	void *libc = jemalloc.mallocx || next_symbol("mi_malloc") || next_symbol("tc_malloc")
			     ? dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD)
			     : NULL;
	if (libc)
		libc_mallinfo = (__typeof__(libc_mallinfo))dlsym(libc, "mallinfo");
}

void redirect_check_libc_heap(void)
{
	struct mallinfo heap = libc_mallinfo ? libc_mallinfo() : (struct mallinfo){ 0 };
	if (heap.arena || heap.hblks)
		session_count(TRACER_HIDDEN_HEAPS);
}

/* The loader searches the paths of whoever calls dlopen or dlmopen, so those calls must be jumps at
 * any level of optimisation. */
#if __has_attribute(musttail)
#define MUST_JUMP __attribute__((musttail))
#define WITH_JUMPS
#else
#define MUST_JUMP
#define WITH_JUMPS __attribute__((optimize("O2")))
#endif

static void *(*real_dlopen)(const char *file, int mode);

static WITH_JUMPS void *hook_dlopen(const char *file, int mode)
{
	if (mode & RTLD_DEEPBIND)
		session_count(TRACER_HIDDEN_HEAPS);
	MUST_JUMP return real_dlopen(file, mode);
}

void redirect_watch_deep_binding(void)
{
	if (libc_is_redirected || libc_mallinfo)
		return;
	real_dlopen = (__typeof__(real_dlopen))next_symbol("dlopen");
	redirect_everywhere("dlopen", (void *)real_dlopen, (void (*)(void))hook_dlopen);
}

/* Another namespace has its own libc, and so its own malloc. */
INJECT_EXPORT WITH_JUMPS void *dlmopen(Lmid_t space, const char *file, int mode)
{
	session_start();
	if (session.shared && space != LM_ID_BASE)
		session_count(TRACER_HIDDEN_HEAPS);
	MUST_JUMP return next.dlmopen(space, file, mode);
}
